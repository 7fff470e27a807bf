// Prints gaze from `gazepipe run webcam --publish tcp://127.0.0.1:5577`.
//
//     cc zeromq_client.c -o zeromq_client -lzmq -lmsgpackc
//
// On Debian it needs libzmq3-dev and libmsgpack-dev.

#include <msgpack.h>
#include <stdio.h>
#include <string.h>
#include <zmq.h>

static msgpack_object field(msgpack_object_map map, const char *name) {
    for (uint32_t i = 0; i < map.size; i++) {
        msgpack_object_str key = map.ptr[i].key.via.str;
        if (key.size == strlen(name) && !memcmp(key.ptr, name, key.size)) return map.ptr[i].val;
    }
    return (msgpack_object){0};
}

static void print_point(msgpack_object_map point) {
    msgpack_object_str status = field(point, "status").via.str;
    printf("%llu ", (unsigned long long)field(point, "frame").via.u64);
    if (field(point, "valid").via.u64)
        printf("%.0f %.0f\n", field(point, "x_px").via.f64, field(point, "y_px").via.f64);
    else
        printf("%.*s\n", (int)status.size, status.ptr);
    fflush(stdout);
}

int main(int argc, char **argv) {
    void *socket = zmq_socket(zmq_ctx_new(), ZMQ_SUB);
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, "gaze", 4);
    zmq_msg_t part;
    zmq_msg_init(&part);
    msgpack_unpacked body;
    msgpack_unpacked_init(&body);

    if (zmq_connect(socket, argc > 1 ? argv[1] : "tcp://127.0.0.1:5577") == 0) {
        while (zmq_msg_recv(&part, socket, 0) >= 0) {
            if (zmq_msg_more(&part)) continue;  // the topic
            if (msgpack_unpack_next(&body, zmq_msg_data(&part), zmq_msg_size(&part), NULL) == MSGPACK_UNPACK_SUCCESS)
                print_point(body.data.via.map);
        }
    }
    fprintf(stderr, "%s\n", zmq_strerror(zmq_errno()));
    return 1;
}
