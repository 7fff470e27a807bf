#version 330
const int LAMPS = 12;
const float PI = 3.14159265;

uniform mat4 clip_from_world;
uniform vec3 camera_mm;
uniform mat3 lamp_from_world[LAMPS];
uniform vec3 lamp_direction[LAMPS], lamp_colour[LAMPS];
uniform float lamp_spread[LAMPS];
// One depth map a lamp, four across and three down, each covering a ball around shadow_centre_mm.
uniform sampler2DShadow shadows;
uniform vec3 shadow_centre_mm;
uniform float shadow_radius_mm, shadow_texel_mm;

vec3 in_lamp(int lamp, vec3 point_mm) {
    return lamp_from_world[lamp] * (point_mm - shadow_centre_mm) / vec3(shadow_radius_mm, shadow_radius_mm, -500.);
}

float lit(int lamp, vec3 point_mm, vec2 nudge_mm) {
    vec3 seen = in_lamp(lamp, point_mm);
    vec2 tile = clamp((seen.xy + nudge_mm / shadow_radius_mm) * .5 + .5, .01, .99);
    return textureLod(shadows, vec3((tile + vec2(lamp & 3, lamp >> 2)) / vec2(4, 3), seen.z * .5 + .4997), 0.);
}
