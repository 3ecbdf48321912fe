//! A Vulkan layer that emulates, witnesses and breaks low-latency calls.
