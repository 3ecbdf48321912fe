//! This process's threads.

/// How many of them are the fork's.
pub fn ours() -> usize {
    let names = names();
    assert!(!names.is_empty(), "this thread is missing");
    (names.iter().filter(|name| name.starts_with("wgpu-ll"))).count()
}

#[cfg(target_os = "linux")]
fn names() -> Vec<String> {
    let tasks = std::fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = tasks.map(|task| std::fs::read_to_string(task.path().join("comm")));
    names.flatten().collect()
}

#[cfg(windows)]
fn names() -> Vec<String> {
    use windows_sys::Win32::Foundation::{CloseHandle, LocalFree};
    use windows_sys::Win32::System::Diagnostics::ToolHelp::{
        CreateToolhelp32Snapshot, TH32CS_SNAPTHREAD, THREADENTRY32, Thread32First, Thread32Next,
    };
    use windows_sys::Win32::System::Threading::{
        GetThreadDescription, OpenThread, THREAD_QUERY_LIMITED_INFORMATION,
    };

    let mut names = Vec::new();
    // SAFETY: the entry says its size, a description ends in a zero, and each handle is closed once.
    unsafe {
        let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
        let mut entry: THREADENTRY32 = std::mem::zeroed();
        entry.dwSize = size_of_val(&entry) as u32;
        let mut has_entry = Thread32First(snapshot, &mut entry);
        while has_entry != 0 {
            let thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, 0, entry.th32ThreadID);
            let mut name = std::ptr::null_mut();
            if entry.th32OwnerProcessID == std::process::id()
                && GetThreadDescription(thread, &mut name) >= 0
            {
                let units = (0..).map(|i| *name.add(i)).take_while(|&unit| unit != 0);
                names.push(String::from_utf16_lossy(&Vec::from_iter(units)));
                LocalFree(name.cast());
            }
            CloseHandle(thread);
            has_entry = Thread32Next(snapshot, &mut entry);
        }
        CloseHandle(snapshot);
    }
    names
}
