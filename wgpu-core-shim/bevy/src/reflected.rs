//! Reflection for the settings' types that come from the shim, which knows nothing of Bevy.
//!
//! They are opaque, because Bevy cannot mirror an enum that may gain variants.

use bevy::reflect::{reflect_remote, std_traits::ReflectDefault};
use wgpu_core_shim::{Backend, Budget, Mode};

#[reflect_remote(Mode)]
#[derive(Clone, Debug, Default, PartialEq)]
#[reflect(opaque, Clone, Debug, Default, PartialEq)]
pub struct ReflectedMode;

#[reflect_remote(Option<Backend>)]
#[derive(Clone, Debug, Default, PartialEq)]
#[reflect(opaque, Clone, Debug, Default, PartialEq)]
pub struct ReflectedBackend;

#[reflect_remote(Budget)]
#[derive(Clone, Debug, Default, PartialEq)]
#[reflect(opaque, Clone, Debug, Default, PartialEq)]
pub struct ReflectedBudget;
