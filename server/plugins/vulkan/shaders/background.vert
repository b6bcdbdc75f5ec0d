#version 450
#extension GL_GOOGLE_include_directive : require
#include "common.glsl"

// One triangle over the whole image, at the ground's depth. That is negative above the horizon, where the
// triangle is therefore clipped. The sky is the same with the other sign, and all of the image if there is
// no ground.
void main() {
    vec2 share = 2 * vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1);
    vec2 pixel = share * image_size;
    float depth = (to_clip * vec4(0, scenery.ground_y, 0, 1)).z;
    if (scenery.perspective != 0) {
        depth *= ray_direction(scenery, pixel.x, pixel.y).y / scenery.ground_y;
    }
    gl_Position =
        vec4(2 * share - 1, layer == heavens ? (scenery.has_ground != 0 ? -1e-3 * depth : 0.5) : depth, 1);
}
