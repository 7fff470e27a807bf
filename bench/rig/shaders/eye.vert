// A square that faces the camera and covers the eyeball. The fragment shader traces the real shape.
in vec2 corner;
uniform vec3 centre_mm;
out vec3 through_mm;

void main() {
    vec3 to_camera = normalize(camera_mm - centre_mm), right = normalize(cross(vec3(0, 1, 0), to_camera));
    through_mm = centre_mm + 15. * (corner.x * right + corner.y * cross(to_camera, right));
    gl_Position = clip_from_world * vec4(through_mm, 1);
}
