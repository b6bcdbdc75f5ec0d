// What befalls a copy of a world that no daemon is running. The world itself goes on unharmed, since the
// other checks allow no loss.

#include "system/trial.hpp"

#include "daemon/run/preflight/preflight.hpp"

#include <filesystem>
#include <fstream>

namespace lpl::test {

std::string Trial::copy_world() const {
    std::string folder = scratch_.path("copy");
    std::filesystem::remove_all(folder);
    std::filesystem::copy(world_folder(), folder);
    return folder;
}

Result<Trial::OpenedCopy> Trial::open_copy(const DrawnSettings& drawn, bool accept_loss) {
    const std::string text = drawn.to_toml() + fmt::format("storage.dir = '{}'\n", scratch_.path("copy"));
    SettingsResult loaded = preflight({scratch_.write("copy.toml", text)});
    if (!loaded) {
        return std::unexpected(loaded.error().front());
    }
    loaded->settings.storage.threads = false;
    loaded->settings.storage.accept_loss = accept_loss;
    WorkerPool workers(1);
    const bool was_full = std::exchange(disk_.full, false);
    Result<OpenedCopy> opened = then(open_live_world(*loaded, {workers, network_.clock, *log_, no_progress}),
                                     [](const std::unique_ptr<WorldSource>& world) {
                                         Simulation& simulation = *world->engine().simulation;
                                         return OpenedCopy{simulation.tick(), simulation.hash()};
                                     });
    disk_.full = was_full;
    return opened;
}

void Trial::damage_a_copy(Random& chance) {
    constexpr uint64_t block_bytes = 4096;
    std::string file = copy_world() + "/world.db";
    if (std::error_code error;
        std::filesystem::file_size(file + "-wal", error) >= block_bytes && !error && chance.below(2) == 0) {
        file += "-wal";
    }
    const uint64_t block =
        chance.below(static_cast<uint32_t>(std::filesystem::file_size(file) / block_bytes));
    tell(fmt::format("zero block {} of {}", block, file));
    std::fstream(file, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(static_cast<std::streamoff>(block * block_bytes))
        << std::string(block_bytes, '\0');
    ++findings_.exercised["damaged blocks"];

    const Result<OpenedCopy> whole = open_copy(settings_, false);
    if (whole) {
        // A tick from before a change of the rules has another hash under the new ones.
        findings_.expect(
            whole->tick < history_.size() && (tiers_toggled_ || whole->hash == history_[whole->tick].hash),
            "a damaged copy opens at tick {} with a state that the world never had", whole->tick);
        return;
    }
    findings_.expect(whole.error().message.contains("lplserverd serve --accept-loss"),
                     "the refusal of a damaged copy names no command: {}", whole.error().message);
    const Result<OpenedCopy> rest = open_copy(settings_, true);
    if (findings_.expect(rest, "a damaged copy is refused though loss is accepted")) {
        ++findings_.exercised["losses accepted"];
        findings_.expect(std::filesystem::exists(scratch_.path("copy/original-1/world.db")),
                         "loss is accepted, and the original is not kept");
        const Result<OpenedCopy> again = open_copy(settings_, false);
        findings_.expect(again && again->tick == rest->tick && again->hash == rest->hash,
                         "what was recovered of a damaged copy does not open again: {}",
                         again ? std::string("it differs") : again.error().message);
    }
}

// As when the first new tick crashes, and the game is repaired. That build could replay none of the journal.
void Trial::crash_and_change_build() {
    die(Death::crash);
    bury();
    DrawnSettings repaired = settings_;
    std::string& plugins = repaired.values["plugins.load"];
    plugins.replace(plugins.find(LPL_TALLY), std::string_view(LPL_TALLY).size(), LPL_TALLY_REBUILT);
    tell("open " + copy_world() + " with another build");
    const Result<OpenedCopy> opened = open_copy(repaired, false);
    if (findings_.expect(opened, "another build is refused after a recovery")) {
        findings_.expect(opened->tick + 1 == history_.size() && opened->hash == history_.back().hash,
                         "another build opens a recovered world at tick {} with another state", opened->tick);
    }
    ++findings_.exercised["changed builds after a recovery"];
}

} // namespace lpl::test
