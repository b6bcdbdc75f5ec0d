#pragma once

namespace lpl {

/// From now on a fault or an abort, on any thread, is logged with the plugin's routine that was running and a
/// backtrace. The signal then takes the course that it would have taken: a core dump, or a sanitizer's
/// report. Call it once, before any thread starts.
void report_crashes();

/// From now on a crash in a plugin's system or handler also says how to go on without loss.
void advise_on_saved_world();

} // namespace lpl
