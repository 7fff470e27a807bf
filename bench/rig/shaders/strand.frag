in vec4 shade;
layout(location = 0) out vec4 radiance;
layout(location = 1) out vec4 label;

void main() {
    radiance = shade;
    label = vec4(0);  // lashes do not hide the eye in the labels
}
