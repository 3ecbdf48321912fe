//! An application that knows nothing of the shim. The patch and the variables are all that it needs:
//!
//! `WGPU_LOW_LATENCY_FPS=30 WGPU_LOW_LATENCY_LOG=frames.csv cargo run --bin eframe-stock`

fn main() -> eframe::Result {
    eframe::run_ui_native("stock eframe", Default::default(), |ui, _| {
        latency_examples::print_input_time();
        // A spinner asks for frames as fast as they come.
        ui.spinner();
    })
}
