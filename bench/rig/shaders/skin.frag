in vec2 at_uv;
in vec4 at_paint;
in vec3 diffuse, specular;
uniform sampler2D skin, pores;
uniform vec3 skin_colour, hair_colour, eye_shadow_colour;
uniform float skin_gloss;
layout(location = 0) out vec4 radiance;
layout(location = 1) out vec4 label;

void main() {
    vec3 albedo = at_uv.x > 1. ? skin_colour : textureLod(skin, vec2(at_uv.x, 1. - at_uv.y), 0.).rgb;
    vec3 flesh = vec3(.42, .19, .17) * min(1., .35 + 1.8 * skin_colour.r);
    albedo = mix(albedo, eye_shadow_colour * skin_colour.r * 2., at_paint.w);
    albedo = mix(albedo, mix(skin_colour, flesh, .6), at_paint.x);
    albedo = mix(albedo, vec3(.02, .012, .01), at_paint.y);
    albedo = mix(albedo, hair_colour * .6, at_paint.z);
    float gloss = skin_gloss * (1. - .9 * max(at_paint.y, at_paint.z)) * exp(.3 * textureLod(pores, at_uv * 2., 0.).r);
    radiance = vec4(albedo * diffuse + gloss * specular, 1);
    label = vec4(0, 0, 0, 1);
}
