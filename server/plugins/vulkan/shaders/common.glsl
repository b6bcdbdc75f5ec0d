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
const int ground = 2;
const int shadows = 3;
const int heavens = 4;
