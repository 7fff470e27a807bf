// A ribbon that faces the camera. One thinner than a pixel is widened, and made fainter to match.
in vec3 position_mm, tangent;
in float width_mm, side;
uniform vec3 colour;
uniform float pixel_rad, sheen;
out vec4 shade;

void main() {
    vec3 to_camera = normalize(camera_mm - position_mm), total = vec3(0);
    float drawn_mm = max(width_mm, 1.2 * pixel_rad * distance(camera_mm, position_mm));
    for (int lamp = 0; lamp < LAMPS; lamp++) {
        vec3 to_lamp = lamp_direction[lamp];
        float along = dot(tangent, to_lamp), glance = dot(tangent, normalize(to_lamp + to_camera));
        vec3 scattered = .55 * colour * sqrt(max(1. - along * along, 0.)) + sheen * exp(-45. * glance * glance) * (.6 * colour + .018);
        total += lamp_colour[lamp] * mix(.1, 1., lit(lamp, position_mm + 2. * to_lamp, vec2(0))) * scattered;
    }
    shade = vec4(total, width_mm / drawn_mm);
    gl_Position = clip_from_world * vec4(position_mm + normalize(cross(tangent, to_camera)) * drawn_mm * .5 * side, 1);
}
