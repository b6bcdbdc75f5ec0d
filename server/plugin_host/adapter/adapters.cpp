#include "plugin_host/adapter/adapters.hpp"

#include "core/host/clock.hpp"
#include "plugin_host/plugins.hpp"

#include <sys/eventfd.h>

namespace lpl {

Result<std::unique_ptr<Adapters>> Adapters::start(Plugins& plugins, std::string_view only) {
    std::unique_ptr<Adapters> adapters(new Adapters);
    for (const auto& plugin : plugins.all()) {
        if (plugin->adapter == nullptr || (!only.empty() && plugin->name != only)) {
            continue;
        }
        const int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (descriptor < 0) {
            return fail("plugin '{}': cannot start its adapter: {}", plugin->name, std::strerror(errno));
        }
        Running& running = adapters->running_.emplace_back(*plugin, descriptor);
        running.thread = std::thread([&running] {
            const lpl_instance& own = running.adapter.plugin();
            pthread_setname_np(pthread_self(), own.name.substr(0, 15).c_str());
            const PluginCall call(CallSite::of(own.name, "its adapter", CallSite::Kind::loop));
            own.adapter(own.user, &running.adapter);
            running.finished = true;
        });
    }
    return adapters;
}

Adapters::~Adapters() {
    for_each([](lpl_adapter& adapter) { adapter.ask_to_stop(); });
    for (Running& running : running_) {
        running.thread.join();
    }
}

bool Adapters::finished() const {
    return std::ranges::all_of(running_, [](const Running& running) { return running.finished.load(); });
}

std::optional<Result<>> Adapters::verdict() const {
    std::optional<Result<>> verdict;
    for (const Running& running : running_) {
        if (const std::string* cause = running.adapter.quit_cause(); cause != nullptr && !cause->empty()) {
            return fail("plugin '{}': {}", running.adapter.plugin().name, *cause);
        } else if (cause != nullptr) {
            verdict.emplace();
        }
    }
    return verdict;
}

void Adapters::for_each(FunctionRef<void(lpl_adapter&)> visit) {
    for (Running& running : running_) {
        visit(running.adapter);
    }
}

std::optional<lpl_input> Adapters::take_input() {
    std::optional<lpl_input> sum;
    for_each([&](lpl_adapter& adapter) {
        const std::optional<lpl_input> input = adapter.take_input();
        if (!input || !sum) {
            sum = sum ? sum : input;
            return;
        }
        sum->move_x += input->move_x;
        sum->move_z += input->move_z;
        sum->yaw += input->yaw;
        sum->pitch += input->pitch;
        sum->buttons |= input->buttons;
        sum->jump |= input->jump;
        sum->blink |= input->blink;
        sum->sprint |= input->sprint;
        sum->crouch |= input->crouch;
        sum->concentration += input->concentration;
        std::ranges::transform(sum->axes, input->axes, sum->axes, std::plus{});
    });
    return sum;
}

Result<> Adapters::stop(uint32_t timeout_ms) {
    for_each([](lpl_adapter& adapter) { adapter.ask_to_stop(); });
    const uint64_t deadline_ns = stopwatch_ns() + timeout_ms * ns_per_ms;
    for (const Running& running : running_) {
        while (!running.finished) {
            if (stopwatch_ns() >= deadline_ns) {
                return fail("plugin '{}': its adapter did not stop within {} ms",
                            running.adapter.plugin().name, timeout_ms);
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }
    return {};
}

} // namespace lpl
