/* A TORCS robot that reports to another process and waits for its commands, so that the two run in lock step.
 *
 * Debian ships no headers for the game, so its records are read by their byte offsets in version 1.3.7.
 * game.py starts the game, names the socket and the picture's size, and has the other side of both messages.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define FIELD(type, record, offset) (*(type *)((char *)(record) + (offset)))

enum { /* in a car */
    YAW = 348, FORWARD_SPEED = 352, SIDE_SPEED = 356, TRACK_POSITION = 544, OFFSET = 564, DISTANCE_RACED = 784,
    DISTANCE_FROM_LINE = 788, WHEEL_SPIN = 920, WHEEL_STRIDE = 88, ENGINE_SPEED = 1352, DAMAGE = 1496,
    STEER = 1536, THROTTLE = 1540, BRAKE = 1544, GEAR = 1552
};
enum { CAR_COUNT = 0, TIME = 40, CARS = 56 }; /* in the situation */
enum { TRACK_LENGTH = 56 };
enum { GL_RGB = 0x1907, GL_UNSIGNED_BYTE = 0x1401 };

typedef struct {
    char *name, *description;
    int (*init)(int index, void *table);
    int unused, index;
    void *reserved;
} Module;
enum { MODULES_PER_LIBRARY = 10 };

typedef struct {
    void (*new_track)(int index, void *track, void *handle, void **setup, void *situation);
    void (*new_race)(int index, void *car, void *situation);
    void (*end_race)(int index, void *car, void *situation);
    void (*drive)(int index, void *car, void *situation);
    int (*pit)(int index, void *car, void *situation);
    void (*shutdown)(int index);
    int index;
} Robot;

typedef struct {
    int (*set_track)(void *track);
    int (*set_view)(int x, int y, int width, int height, int flags, void *screen);
    int (*set_cars)(void *situation);
    int (*draw)(void *situation);
    void *others[3];
} Renderer;

static struct { double steer, throttle, brake, gear, until; } command = {.gear = 1};
static int channel, width, height;
static void *track;
static Renderer renderer;
static unsigned char *picture;
static float (*track_heading)(void *position);
static void (*read_pixels)(int x, int y, int width, int height, unsigned format, unsigned type, void *pixels);

static void *needed(void *found, const char *name) {
    if (!found) {
        fprintf(stderr, "the robot cannot find %s\n", name);
        _exit(1);
    }
    return found;
}

static void *symbol(const char *name) { return needed(dlsym(RTLD_DEFAULT, name), name); }

static char *setting(const char *name) { return needed(getenv(name), name); }

/* The game ends with the socket, however the other process went. */
static void transmit(const void *data, size_t size) {
    for (ssize_t sent; size; size -= sent, data = (const char *)data + sent)
        if ((sent = send(channel, data, size, MSG_NOSIGNAL)) <= 0) _exit(0);
}

static void receive(void *data, size_t size) {
    for (ssize_t got; size; size -= got, data = (char *)data + got)
        if ((got = recv(channel, data, size, 0)) <= 0) _exit(0);
}

/* A race from the command line has no graphics, so the robot starts them itself. */
static void start_renderer(void *situation) {
    static char *arguments[] = {"torcs", NULL};
    ((void (*)(int, char **))symbol("_Z9GfScrInitiPPc"))(1, arguments);
    ((void (*)(void))symbol("_Z7ssgInitv"))();
    ((void (*)(void))symbol("_Z12GfInitClientv"))();
    void *library = needed(dlopen(setting("NEARGLUE_RENDERER"), RTLD_LAZY), "the renderer");
    Module modules[MODULES_PER_LIBRARY] = {0};
    ((int (*)(Module *))needed(dlsym(library, "ssggraph"), "ssggraph"))(modules);
    modules[0].init(0, &renderer);
    renderer.set_track(track);
    renderer.set_view(0, 0, width, height, 0, ((void *(*)(void))symbol("_Z16GfuiScreenCreatev"))());
    renderer.set_cars(situation);
    read_pixels = symbol("glReadPixels");
    picture = needed(malloc(3 * width * height), "memory for a picture");
}

static void report(void *car, void *situation) {
    int count = FIELD(int, situation, CAR_COUNT);
    double heading = FIELD(float, car, YAW) - track_heading((char *)car + TRACK_POSITION);
    double own[] = {
        FIELD(float, track, TRACK_LENGTH), count - 1,
        FIELD(float, car, DISTANCE_RACED), FIELD(float, car, OFFSET), remainder(heading, 2 * M_PI),
        FIELD(int, car, DAMAGE), FIELD(float, car, ENGINE_SPEED),
        FIELD(float, car, FORWARD_SPEED), FIELD(float, car, SIDE_SPEED),
        FIELD(float, car, WHEEL_SPIN), FIELD(float, car, WHEEL_SPIN + WHEEL_STRIDE),
        FIELD(float, car, WHEEL_SPIN + 2 * WHEEL_STRIDE), FIELD(float, car, WHEEL_SPIN + 3 * WHEEL_STRIDE),
    };
    double others[2 * count], *next = others;
    for (int rank = 0; rank < count; rank++) {
        void *other = FIELD(void **, situation, CARS)[rank];
        if (other == car) continue;
        *next++ = FIELD(float, other, DISTANCE_FROM_LINE);
        *next++ = FIELD(float, other, OFFSET);
    }
    transmit(own, sizeof own);
    transmit(others, (next - others) * sizeof *next);
    if (width) {
        renderer.draw(situation);
        read_pixels(0, 0, width, height, GL_RGB, GL_UNSIGNED_BYTE, picture);
        transmit(picture, 3 * width * height);
    }
}

static void new_track(int index, void *chosen, void *handle, void **setup, void *situation) {
    track = chosen;
    *setup = NULL;
}

static void new_race(int index, void *car, void *situation) {
    channel = atoi(setting("NEARGLUE_SOCKET"));
    width = atoi(setting("NEARGLUE_WIDTH"));
    height = atoi(setting("NEARGLUE_HEIGHT"));
    track_heading = symbol("_Z19RtTrackSideTgAngleLP10tTrkLocPos");
    if (width) start_renderer(situation);
}

/* Called about every 0.02 s. The clock is negative during the countdown. */
static void drive(int index, void *car, void *situation) {
    if (FIELD(double, situation, TIME) >= command.until) {
        report(car, situation);
        receive(&command, sizeof command);
    }
    FIELD(float, car, STEER) = command.steer;
    FIELD(float, car, THROTTLE) = command.throttle;
    FIELD(float, car, BRAKE) = command.brake;
    FIELD(int, car, GEAR) = command.gear;
}

static void end_race(int index, void *car, void *situation) { _exit(0); }

static int pit(int index, void *car, void *situation) { return 0; }

static void shut_down(int index) { _exit(0); }

static int init(int index, void *table) {
    *(Robot *)table = (Robot){new_track, new_race, end_race, drive, pit, shut_down, index};
    return 0;
}

int nearglue(Module *modules) {
    memset(modules, 0, MODULES_PER_LIBRARY * sizeof *modules);
    modules[0] = (Module){.name = strdup("nearglue"), .description = strdup("nearglue"), .init = init};
    return 0;
}
