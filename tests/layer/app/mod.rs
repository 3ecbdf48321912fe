//! A small Vulkan application. Each method is a few calls, so tests can make them in any order.

mod reflex;

use std::ffi::CStr;
use std::time::Duration;

use ash::prelude::VkResult;
use ash::{khr, nv, vk};
use latency_rig::VirtualWindow;
use raw_window_handle::{HasDisplayHandle, HasWindowHandle, RawDisplayHandle, RawWindowHandle};
use winit::event_loop::EventLoop;
use winit::platform::x11::EventLoopBuilderExtX11;
use winit::window::Window;

pub const EXTENSIONS: [&CStr; 4] = [
    khr::swapchain::NAME,
    khr::present_id::NAME,
    khr::present_wait::NAME,
    nv::low_latency2::NAME,
];
pub const FIFO: vk::PresentModeKHR = vk::PresentModeKHR::FIFO;
pub const IMMEDIATE: vk::PresentModeKHR = vk::PresentModeKHR::IMMEDIATE;
/// The rule that a test breaks by presenting while the host holds the queue back.
pub const HELD_PRESENT: &str = "VUID-vkQueuePresentKHR-pWaitSemaphores-03268";
/// For waits that must end. A test that reaches it has failed.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// For waits that must not.
pub const MOMENT: Duration = Duration::from_millis(30);

/// A window on the X server, of a swapchain's size, and its connection.
pub fn real_window() -> (Window, EventLoop<()>) {
    let events = EventLoop::builder().with_any_thread(true).build().unwrap();
    let size = winit::dpi::PhysicalSize::new(64, 64);
    #[allow(deprecated, reason = "a test reads best from top to bottom")]
    let window = events.create_window(Window::default_attributes().with_inner_size(size));
    (window.unwrap(), events)
}

pub struct Adapter {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub handle: vk::PhysicalDevice,
}

impl Adapter {
    pub fn new() -> Self {
        let extensions = [
            khr::surface::NAME,
            khr::xcb_surface::NAME,
            khr::xlib_surface::NAME,
            khr::get_surface_capabilities2::NAME,
        ]
        .map(CStr::as_ptr);
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(&extensions);
        // SAFETY: a plain instance, whose arguments outlive the call.
        unsafe {
            let entry = ash::Entry::load().unwrap();
            let instance = entry.create_instance(&info, None).unwrap();
            let handle = instance.enumerate_physical_devices().unwrap()[0];
            Self {
                entry,
                instance,
                handle,
            }
        }
    }

    /// Opens a device with every queue of family 0, and the features of these extensions.
    pub fn open(self, extensions: &[&CStr]) -> VkResult<App> {
        let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the adapter is the instance's.
        let families = unsafe {
            self.instance
                .get_physical_device_queue_family_properties(self.handle)
        };
        let priorities = vec![1.0; families[0].queue_count as usize];
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&priorities)];
        let mut timeline =
            vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
        let mut id = vk::PhysicalDevicePresentIdFeaturesKHR::default().present_id(true);
        let mut wait = vk::PhysicalDevicePresentWaitFeaturesKHR::default().present_wait(true);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&names)
            .push_next(&mut timeline);
        if extensions.contains(&khr::present_id::NAME) {
            info = info.push_next(&mut id);
        }
        if extensions.contains(&khr::present_wait::NAME) {
            info = info.push_next(&mut wait);
        }
        // SAFETY: the arguments outlive each call, and the device has queue 0 of family 0.
        unsafe {
            let device = self.instance.create_device(self.handle, &info, None)?;
            Ok(App {
                queue: device.get_device_queue(0, 0),
                pool: device.create_command_pool(&Default::default(), None)?,
                swapchains: khr::swapchain::Device::new(&self.instance, &device),
                present_wait: khr::present_wait::Device::new(&self.instance, &device),
                latency: nv::low_latency2::Device::new(&self.instance, &device),
                owned: Default::default(),
                device,
                adapter: self,
            })
        }
    }
}

impl Drop for Adapter {
    fn drop(&mut self) {
        // SAFETY: an `App` destroys its objects before its adapter is dropped.
        unsafe { self.instance.destroy_instance(None) };
    }
}

#[derive(Default)]
struct Owned {
    semaphores: Vec<vk::Semaphore>,
    swapchains: Vec<vk::SwapchainKHR>,
    surfaces: Vec<vk::SurfaceKHR>,
}

/// A device. It owns every object made through it.
pub struct App {
    pub device: ash::Device,
    pub queue: vk::Queue,
    pub latency: nv::low_latency2::Device,
    pool: vk::CommandPool,
    swapchains: khr::swapchain::Device,
    present_wait: khr::present_wait::Device,
    owned: std::sync::Mutex<Owned>,
    pub adapter: Adapter,
}

pub struct Swapchain {
    pub handle: vk::SwapchainKHR,
    pub surface: vk::SurfaceKHR,
    /// For each image, the commands that draw it and the semaphore that they signal.
    images: Vec<(vk::CommandBuffer, vk::Semaphore)>,
}

impl App {
    pub fn new() -> Self {
        Adapter::new().open(&EXTENSIONS).unwrap()
    }

    pub fn surface_on(&self, window: &(impl HasWindowHandle + HasDisplayHandle)) -> vk::SurfaceKHR {
        let handles = (
            window.display_handle().unwrap().as_raw(),
            window.window_handle().unwrap().as_raw(),
        );
        let (entry, instance) = (&self.adapter.entry, &self.adapter.instance);
        let surface = match handles {
            (RawDisplayHandle::Xcb(display), RawWindowHandle::Xcb(window)) => {
                let info = vk::XcbSurfaceCreateInfoKHR::default()
                    .connection(display.connection.unwrap().as_ptr())
                    .window(window.window.get());
                let xcb = khr::xcb_surface::Instance::new(entry, instance);
                // SAFETY: the tests' windows outlive their `App`.
                unsafe { xcb.create_xcb_surface(&info, None) }.unwrap()
            }
            (RawDisplayHandle::Xlib(display), RawWindowHandle::Xlib(window)) => {
                let info = vk::XlibSurfaceCreateInfoKHR::default()
                    .dpy(display.display.unwrap().as_ptr())
                    .window(window.window);
                let xlib = khr::xlib_surface::Instance::new(entry, instance);
                // SAFETY: as above.
                unsafe { xlib.create_xlib_surface(&info, None) }.unwrap()
            }
            _ => panic!("not an X11 window"),
        };
        self.owned.lock().unwrap().surfaces.push(surface);
        surface
    }

    /// An opted-in swapchain on a new virtual window.
    pub fn window(&self, mode: vk::PresentModeKHR) -> Swapchain {
        self.swapchain(self.surface_on(&VirtualWindow::new()), mode, true, None)
            .unwrap()
    }

    pub fn swapchain(
        &self,
        surface: vk::SurfaceKHR,
        mode: vk::PresentModeKHR,
        opt_in: bool,
        old: Option<&Swapchain>,
    ) -> VkResult<Swapchain> {
        let mut latency = vk::SwapchainLatencyCreateInfoNV::default().latency_mode_enable(true);
        let mut info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(3)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(vk::Extent2D {
                width: 64,
                height: 64,
            })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT)
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(mode)
            .old_swapchain(old.map_or(vk::SwapchainKHR::null(), |old| old.handle));
        if opt_in {
            info = info.push_next(&mut latency);
        }
        // SAFETY: the surface is this instance's, and supports what is asked.
        let (handle, images) = unsafe {
            let handle = self.swapchains.create_swapchain(&info, None)?;
            (handle, self.swapchains.get_swapchain_images(handle)?)
        };
        self.owned.lock().unwrap().swapchains.push(handle);
        let images = images.into_iter().map(|image| {
            (
                self.commands(Some(image)),
                self.semaphore(vk::SemaphoreType::BINARY),
            )
        });
        Ok(Swapchain {
            handle,
            surface,
            images: images.collect(),
        })
    }

    /// Replaces a swapchain, as a resize does.
    pub fn recreate(&self, swapchain: &mut Swapchain) {
        let new = self
            .swapchain(swapchain.surface, IMMEDIATE, true, Some(swapchain))
            .unwrap();
        self.destroy(&std::mem::replace(swapchain, new));
    }

    pub fn destroy(&self, swapchain: &Swapchain) {
        self.owned
            .lock()
            .unwrap()
            .swapchains
            .retain(|&handle| handle != swapchain.handle);
        // SAFETY: the queue is idle by the time the swapchain goes.
        unsafe {
            self.device.queue_wait_idle(self.queue).unwrap();
            self.swapchains.destroy_swapchain(swapchain.handle, None);
        }
    }

    /// Commands that make an image fit to present, or that do nothing.
    pub fn commands(&self, image: Option<vk::Image>) -> vk::CommandBuffer {
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(1)
            .layer_count(1);
        let barrier = image.map(|image| {
            vk::ImageMemoryBarrier::default()
                .image(image)
                .new_layout(vk::ImageLayout::PRESENT_SRC_KHR)
                .subresource_range(range)
        });
        let request = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let _pool = self.owned.lock().unwrap();
        // SAFETY: the lock keeps other threads off the pool.
        unsafe {
            let commands = self.device.allocate_command_buffers(&request).unwrap()[0];
            self.device.begin_command_buffer(commands, &begin).unwrap();
            self.device.cmd_pipeline_barrier(
                commands,
                all,
                all,
                Default::default(),
                &[],
                &[],
                barrier.as_slice(),
            );
            self.device.end_command_buffer(commands).unwrap();
            commands
        }
    }

    pub fn semaphore(&self, kind: vk::SemaphoreType) -> vk::Semaphore {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        // SAFETY: the device has timeline semaphores.
        let semaphore = unsafe {
            self.device.create_semaphore(
                &vk::SemaphoreCreateInfo::default().push_next(&mut kind),
                None,
            )
        }
        .unwrap();
        self.owned.lock().unwrap().semaphores.push(semaphore);
        semaphore
    }

    pub fn timeline(&self) -> vk::Semaphore {
        self.semaphore(vk::SemaphoreType::TIMELINE)
    }

    pub fn wait(&self, semaphore: vk::Semaphore, value: u64, timeout: Duration) -> VkResult<()> {
        let (semaphores, values) = ([semaphore], [value]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&semaphores)
            .values(&values);
        // SAFETY: the semaphore is a timeline of this device.
        unsafe {
            self.device
                .wait_semaphores(&info, timeout.as_nanos() as u64)
        }
    }

    pub fn signal(&self, semaphore: vk::Semaphore, value: u64) {
        // SAFETY: the semaphore is a timeline of this device.
        unsafe {
            self.device.signal_semaphore(
                &vk::SemaphoreSignalInfo::default()
                    .semaphore(semaphore)
                    .value(value),
            )
        }
        .unwrap();
    }

    pub fn submit(&self, info: vk::SubmitInfo<'_>) -> VkResult<()> {
        // SAFETY: the tests submit only this device's objects.
        unsafe {
            self.device
                .queue_submit(self.queue, &[info], vk::Fence::null())
        }
    }

    /// Submits work that waits for some timelines to reach 1, and returns one that it raises to 1.
    pub fn work(&self, after: &[vk::Semaphore]) -> vk::Semaphore {
        let (commands, done) = ([self.commands(None)], [self.timeline()]);
        let (ones, stages) = (
            vec![1; after.len()],
            vec![vk::PipelineStageFlags::ALL_COMMANDS; after.len()],
        );
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&ones)
            .signal_semaphore_values(&[1]);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(after)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands);
        self.submit(info.signal_semaphores(&done).push_next(&mut values))
            .unwrap();
        done[0]
    }

    /// Acquires an image with a semaphore and a fence, and submits its drawing.
    pub fn draw(&self, swapchain: &Swapchain) -> VkResult<u32> {
        let acquired = [self.semaphore(vk::SemaphoreType::BINARY)];
        // SAFETY: the semaphore and the fence are new, and the fence is destroyed once it is idle.
        let image = unsafe {
            let fence = self.device.create_fence(&Default::default(), None)?;
            let image = self.swapchains.acquire_next_image(
                swapchain.handle,
                PATIENCE.as_nanos() as u64,
                acquired[0],
                fence,
            );
            let waited = image.and_then(|(image, _)| {
                self.device
                    .wait_for_fences(&[fence], true, u64::MAX)
                    .map(|()| image)
            });
            self.device.destroy_fence(fence, None);
            waited?
        };
        let (commands, drawn) = swapchain.images[image as usize];
        let (commands, drawn, stages) =
            ([commands], [drawn], [vk::PipelineStageFlags::ALL_COMMANDS]);
        let info = vk::SubmitInfo::default()
            .wait_semaphores(&acquired)
            .wait_dst_stage_mask(&stages);
        self.submit(info.command_buffers(&commands).signal_semaphores(&drawn))?;
        Ok(image)
    }

    /// Returns whether the present was suboptimal.
    pub fn present(&self, swapchain: &Swapchain, image: u32, id: Option<u64>) -> VkResult<bool> {
        let (handles, images, drawn) = (
            [swapchain.handle],
            [image],
            [swapchain.images[image as usize].1],
        );
        let mut ids = vk::PresentIdKHR::default().present_ids(id.as_slice());
        let mut info = vk::PresentInfoKHR::default()
            .swapchains(&handles)
            .image_indices(&images)
            .wait_semaphores(&drawn);
        if id.is_some() {
            info = info.push_next(&mut ids);
        }
        // SAFETY: `draw` acquired the image and signals the semaphore.
        unsafe { self.swapchains.queue_present(self.queue, &info) }
    }

    pub fn show(&self, swapchain: &Swapchain, id: u64) -> VkResult<bool> {
        self.present(swapchain, self.draw(swapchain)?, Some(id))
    }

    pub fn wait_for_present(
        &self,
        swapchain: &Swapchain,
        id: u64,
        timeout: Duration,
    ) -> VkResult<()> {
        // SAFETY: the layer accepts any handle here.
        unsafe {
            self.present_wait
                .wait_for_present(swapchain.handle, id, timeout.as_nanos() as u64)
        }
    }
}

impl Drop for App {
    fn drop(&mut self) {
        let owned = self.owned.get_mut().unwrap();
        let surfaces = khr::surface::Instance::new(&self.adapter.entry, &self.adapter.instance);
        // SAFETY: the device is idle or lost, and children go before their parents.
        unsafe {
            let _ = self.device.device_wait_idle();
            owned
                .swapchains
                .iter()
                .for_each(|&swapchain| self.swapchains.destroy_swapchain(swapchain, None));
            owned
                .semaphores
                .iter()
                .for_each(|&semaphore| self.device.destroy_semaphore(semaphore, None));
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_device(None);
            owned
                .surfaces
                .iter()
                .for_each(|&surface| surfaces.destroy_surface(surface, None));
        }
    }
}
