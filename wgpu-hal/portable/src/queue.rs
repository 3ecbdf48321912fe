//! The hooks of a device and its one queue.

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
            driver: Err(Reason::NotVulkan),
        };
        let engine = Engine::new(clocks, Env::get());
        DEVICES.lock().push(registry::Device {
            device,
            queue,
            engine: Arc::clone(&engine),
        });
        let clock = clock.ok();
        Self { engine, clock }
    }

    /// Times `submit`. Nothing else may use the queue meanwhile.
    #[inline]
    pub fn submit<E>(&self, submit: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        if !self.engine.is_active() {
            return submit();
        }
        let plan = self.engine.plan_submit(None);
        submit()?;
        if let Some(plan) = plan {
            (self.clock.iter()).for_each(|clock| clock.mark(plan.serial));
            self.engine.submitted(&plan);
        }
        Ok(())
    }

    /// Times `present`. Where the fork runs the frames itself, this sleeps afterwards.
    pub fn present<R>(&self, surface: Address, present: impl FnOnce() -> R) -> R {
        let swapchain = (self.engine.is_active()).then(|| registry::swapchain(surface));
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
        (DEVICES.lock()).retain(|entry| !Arc::ptr_eq(&entry.engine, &self.engine));
        self.engine.shut_down();
        (self.clock.iter()).for_each(|clock| clock.close());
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
    fn a_device_lost_with_work_in_flight_stands_down_and_frees_its_fences() {
        let gpu = Arc::new(Gpu::default());
        let address = Address::of(&*gpu);
        let hooks = QueueHooks::new(address, address, Ok(gpu.fences()));
        let submit = || hooks.submit(|| Ok::<_, ()>(())).unwrap();
        submit();
        assert_eq!(gpu.made.load(SeqCst), 0, "unused hooks make no fence");

        let engine = engine_of_queue(address).unwrap();
        engine.configure(|settings| settings.mode = Mode::On);
        engine.begin_frame();
        submit();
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
