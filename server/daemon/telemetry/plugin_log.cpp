#include "daemon/telemetry/plugin_log.hpp"

#include "daemon/telemetry/log.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl {

PluginLog::PluginLog(Plugins& plugins, Log& log) : plugins_(plugins) {
    static_assert(LPL_LOG_DEBUG == static_cast<int>(LogLevel::debug) &&
                  LPL_LOG_ERROR == static_cast<int>(LogLevel::error));
    plugins.set_log([&log](lpl_log_level level, std::string_view plugin, std::string_view text) {
        log.at(static_cast<LogLevel>(level), "{}: {}", plugin, text);
    });
}

PluginLog::~PluginLog() {
    plugins_.set_log({});
}

} // namespace lpl
