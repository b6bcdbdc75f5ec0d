// How a pixel gets its colour, for every renderer. This is GLSL, and also C++ in which each value is a SIMD
// vector of as many pixels. Whoever includes it defines these:
//   F, V3     a float and a vec3, or vectors of them
//   SHADER    what goes before a function
//   SCENERY   how a Scenery is passed

SHADER V3 ray_origin(SCENERY s, F x, F y) {
    return s.origin + s.origin_across * x + s.origin_down * y;
}

SHADER V3 ray_direction(SCENERY s, F x, F y) {
    return s.direction + s.direction_across * x + s.direction_down * y;
}

SHADER F saturated(F value) {
    return min(max(value, 0.0f), 1.0f);
}

SHADER F fifth_power(F value) {
    F square = value * value;
    return square * square * value;
}

SHADER V3 sky(SCENERY s, V3 unit_direction) {
    F low = 1.0f - saturated(unit_direction.y);
    F toward_sun = fifth_power(fifth_power(saturated(dot(unit_direction, s.to_sun))));
    F haze = fifth_power(low);
    return mix(V3(s.zenith), s.horizon, haze) + s.sunlight * (0.12f * toward_sun * (1.0f - haze));
}

/// The share of a pixel that lines cover, which lie `period` apart. They fade before they would flicker.
SHADER F lines(F place, F pixel_m, F pixels_per_m, float period, F width) {
    F away = abs(fract(place * (1.0f / period) + 0.5f) - 0.5f) * period;
    F covered = saturated((0.5f * max(width, pixel_m) - away) * pixels_per_m + 0.5f);
    return covered * min(width * pixels_per_m, 1.0f) * saturated(1.5f - pixel_m * (6.0f / period));
}

/// Draws the grid and the chunks' borders, with a strength from 0 to 1, on the point at `depth` along a ray.
/// The surface faces the ray.
SHADER V3 ruled(SCENERY s, V3 albedo, V3 position, V3 normal, V3 direction, F depth, F strength) {
    V3 slide = direction * (1.0f / min(dot(direction, normal), -1e-6f));
    V3 across = s.origin_across + s.direction_across * depth;
    V3 down = s.origin_down + s.direction_down * depth;
    F across_out = dot(across, normal);
    F down_out = dot(down, normal);
    F pixel_x = abs(across.x - slide.x * across_out) + abs(down.x - slide.x * down_out) + 1e-6f;
    F pixel_z = abs(across.z - slide.z * across_out) + abs(down.z - slide.z * down_out) + 1e-6f;
    F per_x = 1.0f / pixel_x;
    F per_z = 1.0f / pixel_z;
    F x = position.x + s.grid_x;
    F z = position.z + s.grid_z;
    F fine = max(lines(x, pixel_x, per_x, 1.0f, 0.03f), lines(z, pixel_z, per_z, 1.0f, 0.03f));
    F coarse = max(lines(x, pixel_x, per_x, 8.0f, 0.08f), lines(z, pixel_z, per_z, 8.0f, 0.08f));
    V3 marked = albedo * (1.0f + (0.35f * fine + 0.6f * coarse) * strength);
    if (s.chunk_metres > 0.0f) {
        F border = max(lines(x, pixel_x, per_x, s.chunk_metres, pixel_x * 2.0f),
                       lines(z, pixel_z, per_z, s.chunk_metres, pixel_z * 2.0f));
        marked = mix(marked, V3(0.9f, 0.45f, 0.02f), border * saturated(8.0f * strength));
    }
    return marked;
}

/// Of the point at `depth` along a ray that points downward.
SHADER V3 ground_albedo(SCENERY s, V3 position, V3 direction, F depth) {
    return ruled(s, V3(s.ground_albedo), position, V3(0.0f, 1.0f, 0.0f), direction, depth, 1.0f);
}

/// The strength of the grid on a level. It fades out on what is too steep to be a floor.
SHADER F level_ruling(V3 normal) {
    return 0.5f * saturated(normal.y * 4.0f - 3.0f);
}

/// As to_shadow_map(), but always on the map. The point is first moved off its surface, by as much as the
/// surface can rise over it within a texel, so that nothing shades itself.
SHADER V3 shadow_place(SCENERY s, V3 position, V3 normal) {
    F offset = (abs(normal.x) + abs(normal.z) + 0.2f) * (1.05f / s.shadow_texels_per_metre);
    V3 way = position + normal * offset - s.shadow_corner;
    V3 texel = (way - s.to_sun * (way.y * (1.0f / s.to_sun.y))) * s.shadow_texels_per_metre;
    return V3(min(max(texel.x, 0.0f), float(shadow_texels - 2)), way.y,
              min(max(texel.z, 0.0f), float(shadow_texels - 2)));
}

/// The share of the sun that reaches such a place, from the heights in the four texels around it. Shadows
/// fade out toward the map's edge.
SHADER F sunlit_share(SCENERY s, V3 place, F first, F next_column, F next_row, F next_both) {
    float sharpness = 16.0f * s.shadow_texels_per_metre;
    F across = fract(place.x);
    F shaded = mix(
        mix(saturated((first - place.y) * sharpness), saturated((next_column - place.y) * sharpness), across),
        mix(saturated((next_row - place.y) * sharpness), saturated((next_both - place.y) * sharpness),
            across),
        fract(place.z));
    F inside = min(min(place.x, place.z), float(shadow_texels - 2) - max(place.x, place.z));
    return 1.0f - shaded * saturated(inside * (1.0f / 64.0f));
}

/// A guess at how much of the sky a body's point sees, for renderers that trace no rays.
SHADER F usual_openness(SCENERY s, V3 position, V3 normal) {
    return 0.6f + 0.4f * saturated((position.y - s.ground_y) * 0.8f + normal.y);
}

SHADER V3 ambient(SCENERY s, F upward) {
    return mix(V3(s.ground_light), s.sky_light, upward * 0.5f + 0.5f);
}

/// The light that leaves toward the eye: Lambert's, and a GGX lobe with Schlick's Fresnel term and Hammon's
/// fit of Smith's visibility. `sunlit` and `openness` are the shares of the sun and of the ambient light that
/// arrive.
SHADER V3 reflected(SCENERY s, V3 to_eye, V3 normal, V3 albedo, F metallic, F roughness, F sunlit,
                    F openness) {
    V3 halfway = to_eye + s.to_sun;
    halfway = halfway * (1.0f / sqrt(dot(halfway, halfway) + 1e-8f));
    F facing_sun = saturated(dot(normal, s.to_sun));
    F facing_eye = max(dot(normal, to_eye), 1e-3f);
    F facing_half = saturated(dot(normal, halfway));
    F alpha = roughness * roughness;
    F spread = facing_half * facing_half * (alpha * alpha - 1.0f) + 1.0f;
    F masking = mix(2.0f * facing_sun * facing_eye, facing_sun + facing_eye, alpha);
    F lobe = 0.5f * alpha * alpha / (spread * spread * masking);

    V3 head_on = mix(V3(0.04f, 0.04f, 0.04f), albedo, metallic);
    V3 rest = V3(1.0f, 1.0f, 1.0f) - head_on;
    V3 fresnel = head_on + rest * fifth_power(1.0f - saturated(dot(to_eye, halfway)));
    V3 diffuse = albedo * (0.96f - 0.96f * metallic);
    V3 direct = (diffuse + fresnel * lobe) * s.sunlight * (facing_sun * sunlit * 0.3183099f);

    V3 mirror = head_on + rest * (fifth_power(1.0f - saturated(facing_eye)) * (1.0f - roughness));
    F mirrored_up = mix(2.0f * facing_eye * normal.y - to_eye.y, normal.y, alpha);
    return direct + (diffuse * ambient(s, normal.y) + mirror * ambient(s, mirrored_up)) * openness;
}

SHADER V3 hazed(SCENERY s, V3 light, F metres) {
    F thickness = metres * s.haze_per_metre;
    return mix(s.horizon, light, 1.0f / (1.0f + thickness * thickness));
}

/// A film's curve, which rolls highlights off, and then sRGB's to within 1%.
SHADER F developed(F light) {
    F tone = saturated(light * (light + 0.05f) / (light * (light * 0.95f + 0.36f) + 0.15f));
    return 1.199f * sqrt(tone + 0.00034f) - 0.1771f * tone - 0.0221f;
}

SHADER V3 on_screen(V3 light) {
    return V3(developed(light.x), developed(light.y), developed(light.z));
}
