#pragma once

#include "lpl/plugin.h"

#include <algorithm>
#include <functional>
#include <string>
#include <sys/resource.h>

namespace lpl::kit {

using Warn = std::function<void(const std::string& text)>;

/// A running adapter, with the host that it calls.
struct Link {
    const lpl_host& host;
    lpl_instance* self;
    lpl_adapter* adapter;

    [[nodiscard]] bool is_stopping() const { return host.is_stopping(adapter); }
    void log(lpl_log_level level, const std::string& text) const { host.log_now(self, level, text.c_str()); }
    /// Lowers the priority of this thread, and of those that it starts, so that the tick comes first.
    static void give_way() {
        constexpr int niceness = 10;
        // On Linux, 0 is the calling thread.
        setpriority(PRIO_PROCESS, 0, std::max(niceness, getpriority(PRIO_PROCESS, 0)));
    }
    [[nodiscard]] Warn warnings() const {
        return [*this](const std::string& text) { log(LPL_LOG_WARNING, text); };
    }
};

} // namespace lpl::kit
