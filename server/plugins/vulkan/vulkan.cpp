// The view in a window, which in `join` is a client to play with. docs/views.md is its manual.

#include "render/stills.hpp"
#include "vulkan/overlay.hpp"
#include "vulkan/panels.hpp"
#include "vulkan/renderer/offscreen.hpp"
#include "vulkan/swapchain.hpp"
#include "vulkan/window.hpp"

namespace lpl::vulkan {
namespace {

struct Plugin {
    const lpl_host& host;
    lpl_instance* self;
    ViewSettings view;
    DeviceSettings device;
    ControlSettings controls;
    lpl_metric_id frames;
};

Result<> show_frames(const Plugin& plugin, const Link& link, Window& window, Swapchain& swapchain) {
    Assets assets(link.warnings());
    StyleTable style_table(plugin.view.styles, assets);
    TileCache tiles;
    View view(plugin.view, style_table, tiles);
    Controls controls(window.handle(), view, plugin.controls, plugin.view.has_distance);
    const lpl_picture nothing{};
    bool has_seen_world = false;
    while (!link.is_stopping()) {
        window.poll();
        if (window.is_closed()) {
            break;
        }
        const VkExtent2D wanted = window.size();
        const Result<VkExtent2D> size =
            wanted.width != 0 && wanted.height != 0 ? swapchain.fit(wanted) : wanted;
        if (!size) {
            return std::unexpected(size.error());
        }
        if (size->width == 0 || size->height == 0) {
            continue;
        }
        Overlay::begin();
        controls.update(link);
        const lpl_picture* picture = view.take_picture(link);
        // While the host has none, the last frame stays.
        if (has_seen_world |= picture != nullptr; has_seen_world && picture == nullptr) {
            Overlay::end();
            continue;
        }
        const EntityDetails details(picture != nullptr ? *picture : nothing);
        controls.notice(details.picture());
        const Stage& stage = view.compose(details, size->width, size->height);
        show_panels(view, controls, details);
        Overlay::end();
        LPL_TRY(swapchain.show(stage, Overlay::record));
        link.host.measure_now(link.self, plugin.frames, 1);
    }
    return {};
}

Result<> show_window(const Plugin& plugin, const Link& link) {
    const auto window = Window::open({plugin.view.width, plugin.view.height});
    if (!window) {
        return std::unexpected(window.error());
    }
    const Device::Screen screen = (*window)->screen();
    const auto device = Device::open(plugin.device, &screen);
    if (!device) {
        return std::unexpected(device.error());
    }
    Swapchain swapchain(**device);
    LPL_TRY(swapchain.create());
    Overlay overlay(**device);
    LPL_TRY(overlay.create((*window)->handle(), swapchain.pass()));
    link.log(LPL_LOG_INFO, "drawing with " + (*device)->name);
    const Result<> shown = show_frames(plugin, link, **window, swapchain);
    // A window or a display that has gone may be why it failed.
    (*window)->poll();
    if ((*window)->is_closed()) {
        link.log(LPL_LOG_INFO, "the window is closed");
    }
    return shown || (*window)->is_closed() ? (*device)->finish() : shown;
}

Result<> write_files(const Plugin& plugin, const Link& link) {
    Link::give_way();
    const auto renderer = open_offscreen(plugin.device);
    return renderer ? write_stills(link, plugin.view, **renderer) : std::unexpected(renderer.error());
}

void run(void* user, lpl_adapter* adapter) {
    const Plugin& plugin = *static_cast<const Plugin*>(user);
    const Link link{plugin.host, plugin.self, adapter};
    link.host.ask_for(adapter, 0);
    const bool has_window = plugin.view.out.empty();
    if (const Result<> done = has_window ? outliving_display([&] { return show_window(plugin, link); })
                                         : write_files(plugin, link);
        !done || has_window) {
        link.host.quit(adapter, done ? nullptr : done.error().c_str());
    }
}

void* setup(const lpl_host* host, lpl_instance* self) {
    host->set_adapter(self, run);
    return new Plugin{
        *host,
        self,
        read_view_settings(*host, self),
        {host->setting_text(self, "device", ""), host->setting_bool(self, "validate", false)},
        {host->setting_bool(self, "play", false),
         host->setting_number(self, "mouse_sensitivity", ControlSettings{}.mouse_sensitivity, 0.001, 10)},
        host->add_metric(self, "frames_total", LPL_COUNTER, "Frames drawn in the window.")};
}

} // namespace
} // namespace lpl::vulkan

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "vulkan", .setup = lpl::vulkan::setup,
              .teardown = [](void* user) { delete static_cast<lpl::vulkan::Plugin*>(user); }};
