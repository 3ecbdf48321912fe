//! The hooks of a device and its one queue.

use std::any::Any;
use std::sync::Arc;

use wgpu_hal_pacing::{Clocks, Env, Reason};

use crate::clock::FenceClock;
use crate::fence::Fences;
use crate::registry::{self, Address, DEVICES, Engine};

/// Paces one queue. Dropping it ends our threads and destroys our fences.
pub struct QueueHooks {
    engine: Arc<Engine>,
    clock: Option<Arc<FenceClock>>,
}

impl QueueHooks {
    /// Without `fences` there are only the frame limit, frame ids, CPU timings and the log. No
    /// fence is made before the first frame.
    pub fn new(device: Address, queue: Address, fences: Result<Fences, Reason>) -> Self {
        let clock = fences.map(|fences| Arc::new(FenceClock::new(fences)));
        let clocks = Clocks {
            gpu: clock.clone().map(|clock| clock as _),
            display: None,
            present_timing: false,
            driver: Err(Reason::NotVulkan),
        };
        let engine = Engine::new(clocks, Env::get());
        let clock = clock.ok();
        DEVICES.lock().push(registry::Device {
            device,
            queue,
            engine: Arc::clone(&engine),
            clock: clock.clone(),
        });
        Self { engine, clock }
    }

    /// Times `submit`, of those command buffers. Nothing else may use the queue meanwhile.
    #[inline]
    pub fn submit<'a, E>(
        &self,
        mut buffers: impl Iterator<Item = &'a dyn Any>,
        submit: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if !self.engine.is_active() {
            return submit();
        }
        let plan = self.engine.plan_submit(None);
        submit()?;
        if let Some(plan) = plan {
            (self.clock.iter()).for_each(|clock| clock.mark(plan.serial, &mut buffers));
            self.engine.submitted(&plan);
        }
        Ok(())
    }

    /// Times `present`. Where the fork runs the frames itself, this sleeps afterwards.
    pub fn present<R>(&self, surface: Address, present: impl FnOnce() -> R) -> R {
        let swapchain = (self.engine.times_presents()).then(|| registry::swapchain(surface));
        let plan = (swapchain.flatten()).and_then(|(_, id)| self.engine.plan_present(id));
        let result = present();
        if let Some(plan) = plan {
            self.engine.presented(&plan, None);
        }
        result
    }

    /// The device is lost. Sleepers return, and no frame sleeps again.
    pub fn lost(&self) {
        self.engine.stand_down(Reason::DeviceGone);
    }
}

impl Drop for QueueHooks {
    fn drop(&mut self) {
        shut_down(|entry| Arc::ptr_eq(&entry.engine, &self.engine));
    }
}

/// A device is about to go. If its queue is still there, pacing ends now, since that uses both.
pub fn device_dropped(device: Address) {
    shut_down(|entry| entry.device == device);
}

fn shut_down(is_it: impl Fn(&registry::Device) -> bool) {
    let mut devices = DEVICES.lock();
    let entry = (devices.iter().position(is_it)).map(|place| devices.remove(place));
    drop(devices);
    if let Some(registry::Device { engine, clock, .. }) = entry {
        engine.shut_down();
        clock.inspect(|clock| clock.close());
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::Ordering::SeqCst;

    use wgpu_hal_pacing::Mode;

    use super::*;
    use crate::clock::tests::Gpu;
    use crate::engine_of_queue;

    #[test]
    fn a_device_that_goes_before_its_queue_is_not_used_again() {
        let gpu = Arc::new(Gpu::default());
        let address = Address::of(&*gpu);
        let hooks = QueueHooks::new(address, address, Ok(gpu.fences()));
        let submit = || {
            hooks
                .submit([&() as &dyn Any; 2].into_iter(), || Ok::<_, ()>(()))
                .unwrap()
        };
        engine_of_queue(address).unwrap().begin_frame();
        submit();
        device_dropped(address);
        assert_eq!((gpu.made.load(SeqCst), gpu.destroyed.load(SeqCst)), (1, 1));
        submit();
        drop(hooks);
        assert_eq!((gpu.made.load(SeqCst), gpu.destroyed.load(SeqCst)), (1, 1));
    }

    #[test]
    fn a_device_lost_with_work_in_flight_stands_down_and_frees_its_fences() {
        let gpu = Arc::new(Gpu::default());
        let address = Address::of(&*gpu);
        let hooks = QueueHooks::new(address, address, Ok(gpu.fences()));
        let submit = || {
            hooks
                .submit([&() as &dyn Any; 2].into_iter(), || Ok::<_, ()>(()))
                .unwrap()
        };
        submit();
        assert_eq!(gpu.made.load(SeqCst), 0, "unused hooks make no fence");

        let engine = engine_of_queue(address).unwrap();
        engine.configure(|settings| settings.mode = Mode::On);
        engine.begin_frame();
        submit();
        assert_eq!(gpu.buffers.load(SeqCst), 2, "Metal's fence needs them all");
        gpu.lost.store(true, SeqCst);
        let stood_down = (0..60_000).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(1));
            engine.status().reason == Some(Reason::DeviceGone)
        });
        assert!(stood_down);

        drop(hooks);
        assert!(engine_of_queue(address).is_none());
        assert_eq!((gpu.made.load(SeqCst), gpu.destroyed.load(SeqCst)), (1, 1));
        assert!(gpu.waiting.lock().is_empty());
    }
}
