//! The system calls for packing weights. Free memory is known only on Linux, so only Linux packs.

use memmap2::MmapMut;

/// What this process could still take, within the limits of its cgroup and of those above it.
pub(super) fn free_bytes() -> Option<u64> {
    cfg_select! {
        target_os = "linux" => {
            use sysinfo::{ProcessRefreshKind, ProcessesToUpdate::Some as Only};

            let (mut system, this) = (sysinfo::System::new().ok()?, sysinfo::get_current_pid().ok()?);
            system.refresh_memory();
            let nothing = ProcessRefreshKind::nothing().without_tasks();
            system.refresh_processes_specifics(Only(&[this]), false, nothing);
            let limits = system.process(this).and_then(sysinfo::Process::cgroup_limits);
            // A group's use includes files that the system has cached for it, and can drop.
            let left = limits.map(|it| it.total_memory.saturating_sub(it.rss));
            Some(system.available_memory().min(left.unwrap_or(u64::MAX)))
        }
        _ => None,
    }
}

pub(super) fn allocate(bytes: usize) -> Option<MmapMut> {
    let pages = MmapMut::map_anon(bytes).ok()?;
    // Large pages are quicker to make and to read, but small ones serve.
    #[cfg(target_os = "linux")]
    let _ = pages.advise(memmap2::Advice::HugePage);
    Some(pages)
}

/// Gives back the whole pages among these bytes. They are read from their file if they are used
/// again.
///
/// # Safety
/// The bytes are a read-only mapping of a file.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) unsafe fn release(bytes: &[u8]) {
    #[cfg(target_os = "linux")]
    // SAFETY: the range is within the bytes, which keep their values. A failure only keeps the
    // pages.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let whole = bytes.get(bytes.as_ptr().align_offset(page)..).unwrap_or_default();
        libc::madvise(
            whole.as_ptr().cast_mut().cast(),
            whole.len() / page * page,
            libc::MADV_DONTNEED,
        );
    }
}
