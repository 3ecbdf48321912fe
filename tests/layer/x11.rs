//! A real X window, for the pass-through swapchain.

use std::ffi::{c_char, c_int, c_void};
use std::num::NonZeroU32;
use std::ptr::{NonNull, null, null_mut};

use raw_window_handle::{
    DisplayHandle, HandleError, HasDisplayHandle, HasWindowHandle, WindowHandle, XcbDisplayHandle,
    XcbWindowHandle,
};

type Pointer = *mut c_void;
type CreateWindow = unsafe extern "C" fn(
    Pointer,
    u8,
    u32,
    u32,
    i16,
    i16,
    u16,
    u16,
    u16,
    u16,
    u32,
    u32,
    *const u32,
) -> u32;

/// `xcb_screen_iterator_t`. A screen starts with its root window.
#[repr(C)]
struct Screens {
    root: *const u32,
    left: c_int,
    index: c_int,
}

/// A 64×64 window on `DISPLAY`, which lasts as long as the process.
pub struct RealWindow {
    connection: NonNull<c_void>,
    id: NonZeroU32,
}

impl RealWindow {
    pub fn new() -> Self {
        // SAFETY: the signatures are libxcb's, and neither it nor the connection is ever closed.
        unsafe {
            let xcb = Box::leak(Box::new(libloading::Library::new("libxcb.so.1").unwrap()));
            let connect: unsafe extern "C" fn(*const c_char, *mut c_int) -> Pointer =
                *xcb.get(b"xcb_connect").unwrap();
            let setup: unsafe extern "C" fn(Pointer) -> Pointer =
                *xcb.get(b"xcb_get_setup").unwrap();
            let screens: unsafe extern "C" fn(Pointer) -> Screens =
                *xcb.get(b"xcb_setup_roots_iterator").unwrap();
            let new_id: unsafe extern "C" fn(Pointer) -> u32 =
                *xcb.get(b"xcb_generate_id").unwrap();
            let create: CreateWindow = *xcb.get(b"xcb_create_window").unwrap();

            let connection = connect(null(), null_mut());
            let setup = setup(connection);
            assert!(!setup.is_null(), "no X server");
            let id = new_id(connection);
            create(
                connection,
                0,
                id,
                *screens(setup).root,
                0,
                0,
                64,
                64,
                0,
                1,
                0,
                0,
                null(),
            );
            Self {
                connection: NonNull::new(connection).unwrap(),
                id: NonZeroU32::new(id).unwrap(),
            }
        }
    }
}

impl HasWindowHandle for RealWindow {
    fn window_handle(&self) -> Result<WindowHandle<'_>, HandleError> {
        // SAFETY: the window is never destroyed.
        Ok(unsafe { WindowHandle::borrow_raw(XcbWindowHandle::new(self.id).into()) })
    }
}

impl HasDisplayHandle for RealWindow {
    fn display_handle(&self) -> Result<DisplayHandle<'_>, HandleError> {
        // SAFETY: the connection is never closed.
        Ok(unsafe {
            DisplayHandle::borrow_raw(XcbDisplayHandle::new(Some(self.connection), 0).into())
        })
    }
}
