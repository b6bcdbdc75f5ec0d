#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(location = 0) in vec3 mesh_position;
layout(location = 1) in vec3 mesh_normal;
layout(location = 2) in vec2 mesh_uv;
// An Instance.
layout(location = 3) in mat3 axes;
layout(location = 6) in vec3 centre;
layout(location = 7) in vec3 albedo;
// Metallic, roughness, and repeats a metre.
layout(location = 8) in vec3 finish;

layout(location = 0) out vec3 position;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec2 uv;
layout(location = 3) flat out vec3 body_albedo;
layout(location = 4) flat out vec2 body_finish;

void main() {
    position = centre + axes * mesh_position;
    gl_Position = to_clip * vec4(layer == shadows ? shadow_of(scenery, position) : position, 1);

    vec3 squares = vec3(dot(axes[0], axes[0]), dot(axes[1], axes[1]), dot(axes[2], axes[2]));
    normal = normalize(axes * (mesh_normal / squares));
    uv = mesh_uv;
    if (layer == textured_bodies && finish.z != 0) {
        vec3 repeats = 2 * sqrt(squares) * finish.z;
        uv *= mesh_normal.x != 0 ? repeats.zy : mesh_normal.y != 0 ? repeats.xz : repeats.xy;
    }
    body_albedo = albedo;
    body_finish = finish.xy;
}
