//! A window that needs no window system.

use std::num::NonZeroU32;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use latency_test_protocol::VIRTUAL_WINDOW_BIT;
use raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle, XcbDisplayHandle,
    XcbWindowHandle,
};

use crate::Layer;

/// A window on the layer's virtual display. It accepts a swapchain of any size.
///
/// It poses as an XCB window, and only Vulkan under the layer can present to it: do not configure
/// its surface with a GL device.
#[derive(Clone, Debug)]
pub struct VirtualWindow(NonZeroU32);

impl VirtualWindow {
    /// Opens another window.
    ///
    /// # Panics
    /// If this process was not started under the layer.
    #[expect(clippy::new_without_default, reason = "it needs the layer")]
    pub fn new() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        Layer::get();
        let id = VIRTUAL_WINDOW_BIT | NEXT.fetch_add(1, Ordering::Relaxed);
        Self(NonZeroU32::new(id).expect("a bit is set"))
    }
}

impl HasWindowHandle for VirtualWindow {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        // SAFETY: an X window id is only a number.
        Ok(unsafe { WindowHandle::borrow_raw(XcbWindowHandle::new(self.0).into()) })
    }
}

impl HasDisplayHandle for VirtualWindow {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        // libxcb does nothing on a connection whose first member holds an error, so this is a
        // valid connection that has failed, should anything but the layer look at it.
        static FAILED_CONNECTION: i32 = 1;
        let handle = XcbDisplayHandle::new(Some(NonNull::from(&FAILED_CONNECTION).cast()), 0);
        // SAFETY: the connection lasts for ever.
        Ok(unsafe { DisplayHandle::borrow_raw(handle.into()) })
    }
}
