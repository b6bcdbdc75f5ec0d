// Both C++ and GLSL read this, with the macros that shading.glsl lists. A float after each vec3 gives the
// struct the same layout in both.

/// Along each side of the shadow map.
const int shadow_texels = 1024;
/// Of all of a level.
const float level_roughness = 1.0f;

/// What is the same for all pixels of an image. Places are relative to the eye, and light is linear.
struct Scenery {
    /// The ray through the image's top left corner, and how it changes from pixel to pixel.
    vec3 origin;
    /// It lies a little low, so that a floor at its height is drawn over it. With no ground plane, it is the
    /// bottom of the world.
    float ground_y;
    vec3 origin_across;
    /// At the inverse of this, half of the light is haze.
    float haze_per_metre;
    vec3 origin_down;
    /// The side of the chunks whose borders are drawn, or 0.
    float chunk_metres;
    vec3 direction;
    /// The eye's place within a square of 1,024 m, which every line on the ground repeats in.
    float grid_x;
    vec3 direction_across;
    float grid_z;
    vec3 direction_down;
    /// 1 or 0.
    float has_ground;

    vec3 to_sun;
    /// 1 with perspective, and 0 without.
    float perspective;
    /// On a surface that faces it.
    vec3 sunlight;
    float ground_roughness;
    /// Ambient light, from above and from below.
    vec3 sky_light;
    /// 1 if there are tiles, and otherwise 0.
    float has_level;
    vec3 ground_light;
    float padding_0;
    vec3 horizon;
    float padding_1;
    vec3 zenith;
    float padding_2;
    vec3 ground_albedo;
    float padding_3;

    /// The shadow map is level, and this is the middle of its first texel.
    vec3 shadow_corner;
    /// 0 if there is no shadow map.
    float shadow_texels_per_metre;
};

/// Where a point's shadow falls on the ground. One that lies under the ground is only raised to it.
SHADER vec3 shadow_of(SCENERY s, vec3 point) {
    float height = point.y > s.ground_y ? point.y - s.ground_y : 0.0f;
    float reach = height / s.to_sun.y;
    return vec3(point.x - s.to_sun.x * reach, s.ground_y, point.z - s.to_sun.z * reach);
}

/// The column at which a point's shadow falls on the shadow map, its height over the map, and the row.
SHADER vec3 to_shadow_map(SCENERY s, vec3 point) {
    vec3 way = point - s.shadow_corner;
    float reach = way.y / s.to_sun.y;
    return vec3((way.x - s.to_sun.x * reach) * s.shadow_texels_per_metre, way.y,
                (way.z - s.to_sun.z * reach) * s.shadow_texels_per_metre);
}
