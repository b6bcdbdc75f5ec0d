#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

layout(location = 0) out vec4 colour;

void main() {
    vec3 direction = ray_direction(scenery, gl_FragCoord.x, gl_FragCoord.y);
    if (layer == heavens) {
        colour = vec4(on_screen(sky(scenery, normalize(direction))), 1);
        return;
    }
    vec3 origin = ray_origin(scenery, gl_FragCoord.x, gl_FragCoord.y);
    float depth = (scenery.ground_y - origin.y) / min(direction.y, -1e-7);
    vec3 position = origin + direction * depth;
    vec3 albedo = ground_albedo(scenery, position, direction, depth);
    vec3 light = reflected(scenery, -normalize(direction), vec3(0, 1, 0), albedo, 0, scenery.ground_roughness,
                           layer == shadows ? 0 : mapped_sunlight(position, vec3(0, 1, 0)), 1);
    colour = vec4(on_screen(hazed(scenery, light, depth * length(direction))), 1);
}
