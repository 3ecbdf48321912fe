//! Draws the overlay's rectangles on the window, after every camera and before the present.

use bevy::prelude::*;
use bevy::render::render_resource::{
    BlendState, BufferInitDescriptor, BufferUsages, ColorTargetState, ColorWrites, PrimitiveState,
    PrimitiveTopology, RawFragmentState, RawRenderPipelineDescriptor, RawVertexBufferLayout,
    RawVertexState, RenderPassDescriptor, RenderPipeline, ShaderModuleDescriptor, ShaderSource,
    TextureFormat, VertexAttribute, VertexFormat, VertexStepMode,
};
use bevy::render::renderer::{RenderDevice, RenderQueue};
use bevy::render::view::ViewTargetAttachments;

use super::NextPicture;

pub(super) fn draw(
    next: Res<NextPicture>,
    targets: Res<ViewTargetAttachments>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
    mut cached: Local<Option<(TextureFormat, RenderPipeline)>>,
) {
    // Recovery replaces the device.
    cached.take_if(|_| device.is_changed());
    let Some(picture) = &next.0 else { return };
    // A window that no camera has drawn to is not presented.
    let Some(target) = (targets.get(&picture.window)).filter(|it| it.needs_present()) else {
        return;
    };
    let format = target.view_format;
    cached.take_if(|(cached, _)| *cached != format);
    let (_, pipeline) = cached.get_or_insert_with(|| (format, pipeline(&device, format)));

    let (rectangles, size) = (picture.overlay.rectangles(), picture.size.xyxy());
    let numbers = (rectangles.iter())
        .flat_map(|&[place, colour]| [(Vec4::from(place) / size).to_array(), colour]);
    let instances = device.create_buffer_with_data(&BufferInitDescriptor {
        label: Some(LABEL),
        contents: &Vec::from_iter(numbers.flatten().flat_map(f32::to_ne_bytes)),
        usage: BufferUsages::VERTEX,
    });

    let mut encoder = device.create_command_encoder(&default());
    let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
        label: Some(LABEL),
        color_attachments: &[Some(target.get_attachment(None))],
        ..default()
    });
    pass.set_pipeline(pipeline);
    pass.set_vertex_buffer(0, *instances.slice(..));
    pass.draw(0..4, 0..rectangles.len() as u32);
    drop(pass);
    queue.submit([encoder.finish()]);
}

const LABEL: &str = "low_latency_overlay";

fn pipeline(device: &RenderDevice, format: TextureFormat) -> RenderPipeline {
    let module = &device.create_and_validate_shader_module(ShaderModuleDescriptor {
        label: Some(LABEL),
        source: ShaderSource::Wgsl(include_str!("rectangles.wgsl").into()),
    });
    let field = VertexFormat::Float32x4;
    let instances = RawVertexBufferLayout {
        array_stride: 2 * field.size(),
        step_mode: VertexStepMode::Instance,
        attributes: &[0, 1].map(|shader_location| VertexAttribute {
            format: field,
            offset: u64::from(shader_location) * field.size(),
            shader_location,
        }),
    };
    #[cfg(bevy_0_20)]
    let instances = Some(instances);
    device.create_render_pipeline(&RawRenderPipelineDescriptor {
        label: Some(LABEL),
        layout: None,
        vertex: RawVertexState {
            module,
            entry_point: None,
            compilation_options: default(),
            buffers: &[instances],
        },
        fragment: Some(RawFragmentState {
            module,
            entry_point: None,
            compilation_options: default(),
            targets: &[Some(ColorTargetState {
                format,
                blend: Some(BlendState::ALPHA_BLENDING),
                write_mask: ColorWrites::ALL,
            })],
        }),
        primitive: PrimitiveState {
            topology: PrimitiveTopology::TriangleStrip,
            ..default()
        },
        depth_stencil: None,
        multisample: default(),
        multiview_mask: None,
        cache: None,
    })
}
