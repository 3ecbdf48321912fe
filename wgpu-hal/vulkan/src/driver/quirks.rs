//! What drivers offer and cannot be trusted with. Each entry names its source.

use ash::vk;
use wgpu_hal_pacing::Reason;

/// What a quirk is recognised by.
#[derive(Clone, Copy, Debug)]
pub(super) struct Host {
    /// `None` if the driver does not say.
    pub driver: Option<vk::DriverId>,
    /// `VkPhysicalDeviceProperties::driverVersion`, which each vendor packs in its own way.
    pub version: u32,
    pub pointer_bits: u32,
}

/// What to do without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Avoid {
    /// `VK_KHR_present_id`, and so present wait and Reflex.
    PresentIds,
    /// `VK_KHR_present_id2`, and so `VK_KHR_present_wait2` and present timing.
    NewerPresents,
    /// `VK_NV_low_latency2`, with this in the status.
    Reflex(Reason),
}

type Quirk = (fn(&Host) -> bool, Avoid);

const QUIRKS: &[Quirk] = &[
    // NVIDIA's drivers before 535 lose the device, mostly with PRIME, when present ids and present
    // wait are merely enabled. PRIME cannot be told through Vulkan, and some reports are without it.
    // https://github.com/HansKristian-Work/vkd3d-proton/issues/1317 is the report, and
    // https://github.com/HansKristian-Work/vkd3d-proton/pull/1584 names 535 as the fix.
    // This can go when wgpu no longer runs on those drivers.
    (|host| host.is_nvidia_before(535), Avoid::PresentIds),
    // Games have hung on NVIDIA's driver 590 with the second versions of present id and present wait:
    // https://github.com/doitsujin/dxvk/issues/5507 and https://github.com/doitsujin/dxvk/pull/5530.
    // vkd3d-proton leaves them and present timing off before 595, in libs/vkd3d/device.c.
    // This can go when wgpu no longer runs on those drivers.
    (|host| host.is_nvidia_before(595), Avoid::NewerPresents),
    // DXVK, which has run the extension in more games than anybody, leaves it off in 32-bit
    // processes: see its NvLowLatency2 option in https://github.com/doitsujin/dxvk.
    // This can go when DXVK's does.
    (
        |host| host.pointer_bits == 32,
        Avoid::Reflex(Reason::ThirtyTwoBit),
    ),
];

impl Host {
    fn is_nvidia_before(&self, major: u32) -> bool {
        self.driver == Some(vk::DriverId::NVIDIA_PROPRIETARY) && self.version >> 22 < major
    }

    pub fn quirks(&self) -> impl Iterator<Item = Avoid> {
        let applying = QUIRKS.iter().filter(|(applies, _)| applies(self));
        applying.map(|&(_, avoid)| avoid)
    }
}
