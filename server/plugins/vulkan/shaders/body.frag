#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(set = 1, binding = 0) uniform sampler2D image;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) flat in vec3 body_albedo;
layout(location = 4) flat in vec2 body_finish;

layout(location = 0) out vec4 colour;

void main() {
    vec3 albedo = body_albedo;
    if (layer == textured_bodies) {
        // As Texture::sample() chooses the level. A driver may round its own choice.
        vec2 across = dFdx(uv) * textureSize(image, 0);
        vec2 down = dFdy(uv) * textureSize(image, 0);
        albedo *= textureLod(image, uv, 0.5 * log2(max(dot(across, across), dot(down, down)) + 1e-12)).rgb;
    }
    vec3 direction = ray_direction(scenery, gl_FragCoord.x, gl_FragCoord.y);
    vec3 to_eye = -normalize(direction);
    vec3 unit_normal = normalize(normal);
    if (layer == level) {
        unit_normal = gl_FrontFacing ? unit_normal : -unit_normal;
        float depth = dot(position - ray_origin(scenery, gl_FragCoord.x, gl_FragCoord.y), direction) /
                      dot(direction, direction);
        albedo = ruled(scenery, albedo, position, unit_normal, direction, depth, level_ruling(unit_normal));
    }
    vec3 light =
        reflected(scenery, to_eye, unit_normal, albedo, body_finish.x, body_finish.y,
                  mapped_sunlight(position, unit_normal), usual_openness(scenery, position, unit_normal));
    colour = vec4(on_screen(hazed(scenery, light, length(position))), 1);
}
