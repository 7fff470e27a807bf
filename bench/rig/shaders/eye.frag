// Two spheres, the eyeball and the cornea, with a flat iris seen through the cornea.
const float CORNEA_RADIUS_MM = 7.8, CORNEA_INDEX = 1.376, CHAMBER_DEPTH_MM = 3.6, MISS = 1e5;
const int MARGIN_POINTS = 21;
in vec3 through_mm;
uniform vec3 centre_mm, lid_margin_mm[MARGIN_POINTS];
uniform mat3 world_from_eye;
uniform float eyeball_radius_mm, cornea_centre_mm, limbus_radius_mm, limbus_ovality, limbus_blur_mm, pupil_radius_mm;
uniform vec2 pupil_offset_mm;
uniform sampler2D iris, sclera, room;
layout(location = 0) out vec4 radiance;
layout(location = 1) out vec4 label;  // sclera, iris

float hit_sphere(vec3 origin, vec3 ray, float radius) {
    float along = dot(origin, ray);
    vec3 nearest = origin - along * ray;
    float inside = radius * radius - dot(nearest, nearest);
    return inside < 0. ? MISS : -along - sqrt(inside);
}

vec3 from_lid(vec3 point_mm) {
    vec3 shortest = vec3(99);
    for (int i = 0; i < MARGIN_POINTS; i++) {
        vec3 edge = lid_margin_mm[(i + 1) % MARGIN_POINTS] - lid_margin_mm[i], away = point_mm - lid_margin_mm[i];
        away -= edge * clamp(dot(away, edge) / dot(edge, edge), 0., 1.);
        if (dot(away, away) < dot(shortest, shortest)) shortest = away;
    }
    return shortest;
}

vec3 iris_albedo(vec2 point_mm) {
    point_mm -= pupil_offset_mm;
    float radius_mm = length(point_mm), outward = (radius_mm - pupil_radius_mm) / (limbus_radius_mm - pupil_radius_mm);
    vec3 albedo = textureLod(iris, vec2(atan(point_mm.y, point_mm.x) / (2. * PI), clamp(outward, .01, .99)), 0.).rgb;
    return mix(vec3(.003), albedo, smoothstep(-.1, .15, radius_mm - pupil_radius_mm));
}

void main() {
    vec3 world_ray = normalize(through_mm - camera_mm), ray = world_ray * world_from_eye;
    vec3 origin = (through_mm - centre_mm) * world_from_eye, cornea = vec3(0, 0, cornea_centre_mm);
    float travel = min(hit_sphere(origin, ray, eyeball_radius_mm), hit_sphere(origin - cornea, ray, CORNEA_RADIUS_MM));
    if (travel == MISS) discard;
    vec3 point = origin + travel * ray, world_mm = centre_mm + world_from_eye * point;
    vec4 clip = clip_from_world * vec4(world_mm, 1);
    gl_FragDepth = clip.z / clip.w * .5 + .5;

    float outside_mm = (point.z > 0. ? length(point.xy * vec2(1, limbus_ovality)) : 12.) - limbus_radius_mm;
    float on_sclera = smoothstep(0., 1.2, outside_mm);
    vec3 cornea_normal = normalize(point - cornea), bent = refract(ray, cornea_normal, 1. / CORNEA_INDEX);
    float iris_depth = cornea_centre_mm + CORNEA_RADIUS_MM - CHAMBER_DEPTH_MM;
    vec2 on_iris = (point + bent * max((iris_depth - point.z) / min(bent.z, -.05), 0.)).xy;
    vec3 white = textureLod(sclera, point.xy / 24. + .5, 0.).rgb * mix(vec3(.74, .78, .84), vec3(1), on_sclera);

    vec3 normal = world_from_eye * normalize(mix(cornea_normal, normalize(point), smoothstep(-.5, .7, outside_mm)));
    vec3 iris_normal = world_from_eye * normalize(vec3(-.06 * on_iris, 1)), lid = from_lid(world_mm);
    vec3 tear_line = .9 * normalize(lid) * (1. - smoothstep(.1, .55, length(lid)));
    vec3 ripple = .03 * on_sclera * sin(3. * point.yzx + 2. * sin(2.3 * point.zxy));
    vec3 wet_normal = normalize(normal + tear_line + ripple), mirrored = reflect(world_ray, wet_normal);

    vec3 sclera_light = vec3(0), iris_light = vec3(0);
    vec2 mirror_seen = vec2(0, 1e-6);
    float turn = 2. * PI * fract(dot(gl_FragCoord.xy, vec2(.7549, .5698)));
    vec2 nudge = vec2(cos(turn), sin(turn));
    for (int lamp = 0; lamp < LAMPS; lamp++) {
        nudge = vec2(-nudge.y, nudge.x);
        vec3 to_lamp = lamp_direction[lamp];
        float seen = lit(lamp, world_mm + normal * .6 * shadow_texel_mm, nudge * (.3 + 3. * lamp_spread[lamp]));
        mirror_seen += exp(14. * (dot(mirrored, to_lamp) - 1.)) * vec2(seen, 1);
        sclera_light += lamp_colour[lamp] * max(dot(normal, to_lamp) + .35, 0.) / 1.5 * mix(vec3(.27, .2, .18), vec3(1), seen);
        iris_light += lamp_colour[lamp] * max(dot(iris_normal, to_lamp) + .25, 0.) / 1.25 * mix(.1, 1., seen);
    }

    float whiteness = pow(smoothstep(-limbus_blur_mm, limbus_blur_mm, outside_mm), 1.3);
    vec3 body = mix(iris_albedo(on_iris) * iris_light, white * sclera_light, whiteness);
    vec3 lid_shade = mix(vec3(.62, .5, .48), vec3(1), smoothstep(0., 2.2, length(lid)));
    float fresnel = min(.025 + .975 * pow(1. - clamp(dot(-world_ray, wet_normal), 0., .999), 5.), .15);
    vec2 in_room = vec2(atan(mirrored.x, mirrored.z) / (2. * PI) + .5, acos(clamp(mirrored.y, -1., 1.)) / PI);
    vec3 glint = textureLod(room, in_room, 1.5 + 1.5 * on_sclera).rgb * fresnel * mirror_seen.x / mirror_seen.y;
    radiance = vec4(body * lid_shade + glint, 1);
    label = vec4(outside_mm >= 0., outside_mm < 0., 0, 1);
}
