#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// DeviceTiles's PushConstants.
layout(push_constant) uniform Place {
    vec3 origin;
    vec3 anchor;
};

layout(location = 0) in vec3 tile_position;
layout(location = 1) in vec3 tile_normal;
layout(location = 2) in vec3 albedo;

layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) flat out vec3 body_albedo;
layout(location = 4) flat out vec2 body_finish;

void main() {
    // In the order of Stage::to_stage().
    precise vec3 on_stage = (tile_position + origin) + anchor;
    position = on_stage;
    gl_Position = to_clip * vec4(position, 1);
    normal = tile_normal;
    uv = vec2(0);
    body_albedo = albedo;
    body_finish = vec2(0, level_roughness);
}
