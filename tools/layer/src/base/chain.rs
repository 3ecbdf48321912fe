//! Vulkan's pointer conventions: `pNext` chains, counted arrays and two-call enumeration.

use std::ffi::{CStr, c_char, c_void};

use ash::vk;
use latency_test_protocol::{Function, StructureType};

use crate::base::journal::violation;

type Link = *mut vk::BaseOutStructure<'static>;

/// The structures of a `pNext` chain, for the length of one call.
pub struct Chain(Vec<(vk::StructureType, Link)>);

impl Chain {
    /// Walks a chain, and reports loops and repeated structures.
    ///
    /// # Safety
    /// `head` is null or starts a chain that outlives the result.
    pub unsafe fn read(function: Function, head: *const c_void) -> Self {
        let mut links: Vec<(vk::StructureType, Link)> = Vec::new();
        let mut link = head as Link;
        while !link.is_null() {
            if links.iter().any(|&(_, seen)| seen == link) {
                violation(function, "the pNext chain loops back on itself");
                break;
            }
            // SAFETY: every structure of a chain starts with these two members.
            let (kind, next) = unsafe { ((*link).s_type, (*link).p_next) };
            if !is_loaders(kind) && links.iter().any(|&(seen, _)| seen == kind) {
                violation(function, format!("{kind:?} is in the pNext chain twice"));
            }
            links.push((kind, link));
            link = next;
        }
        Self(links)
    }

    /// The application's structures, in order.
    pub fn types(&self) -> Vec<StructureType> {
        let kinds = self.0.iter().map(|&(kind, _)| kind);
        kinds
            .filter(|&kind| !is_loaders(kind))
            .map(Into::into)
            .collect()
    }

    /// Every structure of one type.
    pub fn all<T>(&self, kind: vk::StructureType) -> impl Iterator<Item = *mut T> {
        self.0
            .iter()
            .filter(move |link| link.0 == kind)
            .map(|link| link.1.cast())
    }

    pub fn get<T: vk::TaggedStructure>(&self) -> Option<&T> {
        // SAFETY: the tag gives the type, and the chain outlives `self`.
        self.all::<T>(T::STRUCTURE_TYPE)
            .next()
            .map(|found| unsafe { &*found })
    }

    /// For the chains that a query fills in.
    pub fn get_mut<T: vk::TaggedStructure>(&mut self) -> Option<&mut T> {
        // SAFETY: as in `get`; the caller of a query lends its chain for writing.
        self.all::<T>(T::STRUCTURE_TYPE)
            .next()
            .map(|found| unsafe { &mut *found })
    }

    /// Runs `call` with the head of this chain less the structures of some types, then mends it.
    ///
    /// Structures of unknown size cannot be copied, so the links are changed in place.
    pub fn without<R>(
        &self,
        kinds: &[vk::StructureType],
        call: impl FnOnce(*const c_void) -> R,
    ) -> R {
        let mut head: Link = std::ptr::null_mut();
        let mut changed = Vec::new();
        for &(_, link) in self.0.iter().rev().filter(|link| !kinds.contains(&link.0)) {
            // SAFETY: the structure is alive, and its owner is waiting for this call to return.
            unsafe {
                if (*link).p_next != head {
                    changed.push((link, std::mem::replace(&mut (*link).p_next, head)));
                }
            }
            head = link;
        }
        let result = call(head.cast());
        for (link, next) in changed {
            // SAFETY: as above.
            unsafe { (*link).p_next = next };
        }
        result
    }
}

fn is_loaders(kind: vk::StructureType) -> bool {
    kind == vk::StructureType::LOADER_INSTANCE_CREATE_INFO
        || kind == vk::StructureType::LOADER_DEVICE_CREATE_INFO
}

/// A counted array, which may be null.
///
/// # Safety
/// Unless it is null, `first` points to `count` elements that last for `'a`.
pub unsafe fn array<'a, T>(first: *const T, count: u32) -> &'a [T] {
    if first.is_null() || count == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(first, count as usize) }
}

/// Copies a list of extension names, and reports any that is repeated.
///
/// # Safety
/// Each pointer is a C string.
pub unsafe fn extension_names(function: Function, pointers: &[*const c_char]) -> Vec<String> {
    let mut names = Vec::new();
    for &pointer in pointers {
        // SAFETY: the caller's promise.
        let name = unsafe { CStr::from_ptr(pointer) }
            .to_string_lossy()
            .into_owned();
        // Vulkan allows a repeat, and stock wgpu 29 makes this one.
        if names.contains(&name) && name != "VK_KHR_get_physical_device_properties2" {
            violation(function, format!("{name} is in the extension list twice"));
        }
        names.push(name);
    }
    names
}

pub fn lists(names: &[String], wanted: &CStr) -> bool {
    names
        .iter()
        .any(|name| name.as_bytes() == wanted.to_bytes())
}

/// Answers either half of a two-call enumeration.
///
/// # Safety
/// `count` is valid, and `out` is null or has room for that many elements.
pub unsafe fn enumerate<T: Copy>(items: &[T], count: *mut u32, out: *mut T) -> vk::Result {
    // SAFETY: the caller's promise.
    unsafe { enumerate_with(items, count, out, |slot, item| slot.write(item)) }
}

/// As [`enumerate`], for elements whose header belongs to the caller.
///
/// # Safety
/// As for [`enumerate`].
pub unsafe fn enumerate_with<T: Copy, Slot>(
    items: &[T],
    count: *mut u32,
    out: *mut Slot,
    mut fill: impl FnMut(*mut Slot, T),
) -> vk::Result {
    let mut written = items.len();
    if !out.is_null() {
        // SAFETY: the caller's promise.
        written = written.min(unsafe { *count } as usize);
        for (index, &item) in items[..written].iter().enumerate() {
            fill(out.wrapping_add(index), item);
        }
    }
    // SAFETY: the caller's promise.
    unsafe { *count = written as u32 };
    if written < items.len() {
        vk::Result::INCOMPLETE
    } else {
        vk::Result::SUCCESS
    }
}

/// Turns ash's result back into Vulkan's.
pub fn code<T>(result: ash::prelude::VkResult<T>) -> vk::Result {
    result.err().unwrap_or(vk::Result::SUCCESS)
}
