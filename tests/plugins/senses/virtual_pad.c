/* Plugs an SDL virtual gamepad into the process, and prints what its motors are told. Its player jumps all
 * the time. */
#include <SDL.h>
#include <lpl/plugin.h>
#include <stdio.h>

static const lpl_host* host;

static int on_rumble(void* user, Uint16 heavy, Uint16 light) {
    (void)user;
    printf("rumble %d %d\n", heavy, light);
    return fflush(stdout);
}

static void run(void* user, lpl_adapter* adapter) {
    (void)user;
    lpl_input input = lpl_input_default();
    input.jump = true;
    while (!host->is_stopping(adapter)) {
        host->supply_input(adapter, &input);
        SDL_Delay(20);
    }
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    const SDL_VirtualJoystickDesc pad = {
        .version = SDL_VIRTUAL_JOYSTICK_DESC_VERSION, .naxes = 2, .name = "Virtual pad", .Rumble = on_rumble};
    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    if (SDL_InitSubSystem(SDL_INIT_JOYSTICK) != 0 || SDL_JoystickAttachVirtualEx(&pad) < 0) {
        host->fail(self, SDL_GetError());
    }
    host->set_adapter(self, run);
    return NULL;
}

static void teardown(void* user) {
    (void)user;
    SDL_Quit();
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "virtual_pad", .setup = setup, .teardown = teardown};
