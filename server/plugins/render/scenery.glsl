// Both C++ and GLSL read this, with the macros that shading.glsl lists. A float after each vec3 gives the
// struct the same layout in both.

/// What is the same for all pixels of an image. Places are relative to the eye, and light is linear.
struct Scenery {
    /// The ray through the image's top left corner, and how it changes from pixel to pixel.
    vec3 origin;
    /// It lies a little low, so that a floor at height 0 is drawn over it.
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
    float padding_0;

    vec3 to_sun;
    /// 1 with perspective, and 0 without.
    float perspective;
    /// On a surface that faces it.
    vec3 sunlight;
    float ground_roughness;
    /// Ambient light, from above and from below.
    vec3 sky_light;
    float padding_1;
    vec3 ground_light;
    float padding_2;
    vec3 horizon;
    float padding_3;
    vec3 zenith;
    float padding_4;
    vec3 ground_albedo;
    float padding_5;
};

/// Where a point's shadow falls on the ground. One that lies under the ground is only raised to it.
SHADER vec3 shadow_of(SCENERY s, vec3 point) {
    float height = point.y > s.ground_y ? point.y - s.ground_y : 0.0f;
    float reach = height / s.to_sun.y;
    return vec3(point.x - s.to_sun.x * reach, s.ground_y, point.z - s.to_sun.z * reach);
}
