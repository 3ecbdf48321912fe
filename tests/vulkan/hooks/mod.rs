//! The queue's and the surface's hooks, through `as_hal` and through the shim.

on_every_major!(opening, queue_hooks, queue_races, surface_hooks);
