#pragma once

namespace lpl {

class Log;
class Plugins;

/// Has the plugins write to a log, for as long as this lives.
class PluginLog {
public:
    PluginLog(Plugins& plugins, Log& log);
    PluginLog(const PluginLog&) = delete;
    PluginLog& operator=(const PluginLog&) = delete;
    ~PluginLog();

private:
    Plugins& plugins_;
};

} // namespace lpl
