//! Where the rig keeps things, and the layer's library and manifest.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use latency_test_protocol::LAYER_NAME;

/// Names a prebuilt layer.
pub(crate) const LIBRARY_VARIABLE: &str = "LATENCY_LAYER_LIBRARY";
const LIBRARY_FILE: &str = "liblatency_test_layer.so";

static CARRIED: OnceLock<&[u8]> = OnceLock::new();

/// Makes this program independent of the checkout: `library` holds the built layer, which is
/// unpacked into the user's cache when it is needed. Call it before anything else in this crate.
pub fn carry(library: &'static [u8]) {
    CARRIED.get_or_init(|| library);
}

/// The checkout that this crate was built from, unless the binary has left it or needs none.
fn workspace() -> Option<&'static Path> {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .filter(|root| CARRIED.get().is_none() && root.join("Cargo.toml").exists())
}

/// The rig's folder: under the target folder, or in the user's cache where there is no checkout.
pub(crate) fn folder() -> Result<PathBuf> {
    let variable = |name| {
        let value = std::env::var_os(name).filter(|value| !value.is_empty());
        value.map(PathBuf::from)
    };
    let folder = match workspace() {
        Some(root) => root
            .join(variable("CARGO_TARGET_DIR").unwrap_or("target".into()))
            .join("rig"),
        // Not the shared temporary folder: another user could put a library of their own there.
        None => variable("XDG_CACHE_HOME")
            .or_else(|| Some(std::env::home_dir()?.join(".cache")))
            .context("there is no home folder; set XDG_CACHE_HOME to a folder for the test layer")?
            .join("latency-rig"),
    };
    std::fs::create_dir_all(&folder).with_context(|| {
        let hint = workspace().map_or("; XDG_CACHE_HOME chooses another place", |_| "");
        format!("cannot create {}{hint}", folder.display())
    })?;
    Ok(std::path::absolute(folder)?)
}

/// Writes a file into a folder named after its content, so that processes can share it.
pub(crate) fn publish(name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
    let content = content.as_ref();
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    let home = folder()?.join(format!("settings/{:016x}", hasher.finish()));
    if !home.join(name).exists() {
        std::fs::create_dir_all(&home)?;
        let mut draft = tempfile::NamedTempFile::new_in(&home)?;
        draft.write_all(content)?;
        draft.persist(home.join(name))?;
    }
    Ok(home)
}

/// The layer's shared library.
///
/// That is the file named by `LATENCY_LAYER_LIBRARY`, or else the one given to [`carry`], or else
/// `liblatency_test_layer.so` next to an executable outside cargo's target folder, or else an
/// optimised build made now.
pub fn layer_library() -> Result<PathBuf> {
    static FOUND: Mutex<Option<PathBuf>> = Mutex::new(None);
    let mut found = FOUND
        .lock()
        .unwrap_or_else(|poisoned| poisoned.into_inner());
    if let Some(path) = &*found {
        return Ok(path.clone());
    }
    let beside = std::env::current_exe()?.with_file_name(LIBRARY_FILE);
    // A copy that cargo left beside its own output may be older than the source.
    let is_cargos = beside
        .ancestors()
        .take(3)
        .any(|folder| folder.join(".fingerprint").exists());
    let path = match (std::env::var_os(LIBRARY_VARIABLE), CARRIED.get()) {
        (Some(path), _) => path.into(),
        (_, Some(library)) => publish(LIBRARY_FILE, library)?.join(LIBRARY_FILE),
        _ if beside.exists() && !(is_cargos && workspace().is_some()) => beside,
        _ => build().with_context(|| {
            format!("cannot build the test layer; set {LIBRARY_VARIABLE} to a prebuilt {LIBRARY_FILE}, or put one next to this program")
        })?,
    };
    let path = path
        .canonicalize()
        .with_context(|| format!("no test layer at {}", path.display()))?;
    Ok(found.insert(path).clone())
}

fn build() -> Result<PathBuf> {
    let target = folder()?.join("build");
    let library = target.join("release").join(LIBRARY_FILE);
    if !library.exists() {
        crate::terminal::say("Building the test layer.");
    }
    let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
        .current_dir(workspace().context("its source is not on this machine")?)
        .args([
            "build",
            "--quiet",
            "--release",
            "--package",
            "latency-test-layer",
            "--target-dir",
        ])
        .arg(&target)
        // A sanitizer's flags would make a library that other programs cannot load.
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("CARGO_BUILD_TARGET")
        .output()
        .context("cannot run cargo")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(library)
}

/// A folder that holds only the manifest for `library`.
pub(crate) fn manifest_folder(library: &Path) -> Result<PathBuf> {
    let manifest = serde_json::json!({
        "file_format_version": "1.2.0",
        "layer": {
            "name": LAYER_NAME,
            "type": "GLOBAL",
            "library_path": library,
            "api_version": "1.4.0",
            "implementation_version": "1",
            "description": "Emulates, witnesses and breaks low-latency calls",
        },
    });
    publish("latency_test_layer.json", manifest.to_string())
}
