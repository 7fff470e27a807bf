in vec3 position_mm;
uniform int lamp;

void main() { gl_Position = vec4(in_lamp(lamp, position_mm), 1); }
