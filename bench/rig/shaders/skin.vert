// Lit at the vertices: the mesh is fine near the eyes, and a software rasteriser pays dearly for each pixel.
in vec3 position_mm, normal;
in vec2 uv;
in vec4 paint;  // wet, liner, scalp, eye shadow
out vec2 at_uv;
out vec4 at_paint;
out vec3 diffuse, specular;

void main() {
    const vec3 scatter = vec3(.3, .14, .1);  // red light travels furthest under the skin
    vec3 to_camera = normalize(camera_mm - position_mm);
    vec3 lifted_mm = position_mm + normal * (.5 + 1.1 * shadow_texel_mm);
    float roughness = mix(.21, .08, paint.x), facing = max(dot(normal, to_camera), .1);
    diffuse = specular = vec3(0);
    for (int lamp = 0; lamp < LAMPS; lamp++) {
        vec2 nudge_mm = vec2(cos(2.4 * lamp), sin(2.4 * lamp)) * (.6 + 6. * lamp_spread[lamp]);
        float seen = .5 * (lit(lamp, lifted_mm, nudge_mm) + lit(lamp, lifted_mm, -nudge_mm));
        float slant = dot(normal, lamp_direction[lamp]);
        vec3 wrapped = max(slant + scatter, 0.) / ((1. + scatter) * (1. + .6 * scatter));
        diffuse += lamp_colour[lamp] * wrapped * mix(vec3(.25, .15, .125), vec3(1), seen);

        vec3 halfway = normalize(lamp_direction[lamp] + to_camera);
        float width = roughness * roughness + .5 * lamp_spread[lamp], aligned = max(dot(normal, halfway), 0.);
        float lobe = aligned * aligned * (width - 1.) + 1.;  // GGX
        float fresnel = .03 + .97 * pow(max(1. - dot(halfway, to_camera), 1e-4), 5.);
        slant = max(slant, 0.);
        specular += lamp_colour[lamp] * seen * width / (lobe * lobe) * fresnel * slant
            / (4. * mix(.15, 1., slant) * mix(.15, 1., facing));
    }
    at_uv = uv;
    at_paint = paint;
    gl_Position = clip_from_world * vec4(position_mm, 1);
}
