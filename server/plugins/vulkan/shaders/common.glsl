#define F float
#define V3 vec3
#define SHADER
#define SCENERY Scenery
#include "render/scenery.glsl"
#include "render/shading.glsl"

// ScenePass's Uniforms.
layout(set = 0, binding = 0) uniform Uniforms {
    mat4 to_clip;
    Scenery scenery;
    vec2 image_size;
};

// ScenePass's Layer.
layout(constant_id = 0) const int layer = 0;
const int textured_bodies = 1;
const int level = 2;
const int ground = 3;
const int shadows = 4;
const int heavens = 5;

// Stage::shadow_map.
layout(set = 2, binding = 0) readonly buffer ShadowMap {
    float caster_heights[];
};

float mapped_sunlight(vec3 position, vec3 normal) {
    if (scenery.shadow_texels_per_metre == 0) {
        return 1;
    }
    const int side = shadow_texels;
    vec3 place = shadow_place(scenery, position, normal);
    ivec2 texel = clamp(ivec2(place.xz), 0, side - 2);
    int at = texel.y * side + texel.x;
    return sunlit_share(scenery, place, caster_heights[at], caster_heights[at + 1], caster_heights[at + side],
                        caster_heights[at + side + 1]);
}
