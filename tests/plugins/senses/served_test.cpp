// The three adapters in the real daemon and the real `join`.
#include "plugins/senses/served.hpp"

#include "cyton/simulated_cyton.hpp"
#include "plugins/senses/wav.hpp"

using namespace lpl::test;
using Catch::Contains;
using lpl::bench::SimulatedCyton;

namespace {

const std::string virtual_pad = LPL_VIRTUAL_PAD;

void concentrate(SimulatedCyton& board) {
    board.change([](lpl::bci::Synthetic& signal) { signal.beta = 30; });
}

/// The next blink comes once the last has had its time, until one has been seen to work.
bool blinks_until(SimulatedCyton& board, const std::function<bool()>& worked) {
    return eventually([&, next = std::chrono::steady_clock::now()]() mutable {
        if (std::chrono::steady_clock::now() >= next) {
            board.blink();
            next = std::chrono::steady_clock::now() + std::chrono::seconds(1);
        }
        return worked();
    });
}

bool is_rumbling(const Process& process) {
    const std::string told = process.out();
    return told.contains("rumble") && !told.ends_with("rumble 0 0\n");
}

} // namespace

TEST_CASE(
    "a Cyton in join makes the avatar jump and concentrate, and can be unplugged and plugged in again") {
    const ScratchFolder folder;
    const std::string port = folder.path("ttyUSB0");
    Match match({"plugins.load=bci", "plugins.bci.port=" + port});
    CHECK(logs(*match.client, "plug in the Cyton's dongle"));
    for (int plugging = 0; plugging < 2; ++plugging) {
        CHECK(
            eventually([&] { return match.field("fighter.concentration") == 0 && !match.is_in_the_air(); }));
        const double blinks = match.field("fighter.blinks");
        SimulatedCyton board;
        std::filesystem::create_symlink(board.port(), port);
        concentrate(board);
        CHECK(eventually([&] { return match.field("fighter.concentration") > 0.5; }));
        CHECK(match.field("fighter.blinks") == blinks);
        CHECK(blinks_until(board, [&] { return match.is_in_the_air(); }));
        CHECK(match.field("fighter.blinks") > blinks);
        if (plugging == 1) {
            match.leave();
            CHECK(eventually([&] { return !board.is_streaming(); }));
        }
        std::filesystem::remove(port);
    }
    match.server.verify_history();
}

TEST_CASE("a Cyton in the daemon steers its local player, and lost packets are counted") {
    SimulatedCyton board;
    Controlled server;
    server.start("", {"plugins.load=arena,bci", "plugins.arena.npcs=0", "plugins.bci.port=" + board.port()});
    CHECK(eventually([&] { return server.daemon->metric("bci_good_channels") == 8; }));
    board.garble(5);
    // The one before them is not believed.
    CHECK(eventually([&] { return server.daemon->metric("bci_lost_samples_total") == 6; }));
    CHECK(blinks_until(board, [&] {
        const Finished found = server.try_ctl({"inspect", "player:18446744073709551615", "--json"});
        return found.status == 0 && Json::parse(found.out).at("position")[1] > 1.2;
    }));
}

TEST_CASE("a virtual gamepad rumbles on a landing, and stops when the server dies") {
    Process doomed(serve_arguments());
    std::string address;
    REQUIRE(eventually([&] { return !(address = word_after(doomed.err(), "listening on ")).empty(); }));
    // Left alone, one landing would go on rumbling for longer than `join` waits for a dead server.
    const ScratchFolder folder;
    const std::string settings =
        folder.write("join.toml", "[plugins]\nload = ['haptic', '" + virtual_pad + R"(']
        [plugins.haptic]
        gamepad = "Virtual"
        max_duty = 1
        effects = [{on = "landing", heavy = 1, hold_ms = 10000}])");
    Process client(lplserverd({"join", address, "--config", settings}));
    REQUIRE(logs(client, "rumbling on 'Virtual pad'"));
    REQUIRE(eventually([&] { return is_rumbling(client); }));
    doomed.signal(SIGKILL);
    CHECK(eventually([&] { return !is_rumbling(client); }));
    CHECK(client.running());
}

TEST_CASE(
    "in the daemon, a landing rumbles and sounds, and a stop leaves the motors still and the file whole") {
    const ScratchFolder folder;
    std::optional<Daemon> daemon(Arguments{"plugins.load=haptic,audio," + virtual_pad,
                                           "plugins.haptic.gamepad=Virtual",
                                           "plugins.audio.out=" + folder.path("a.wav")});
    Process& process = daemon->process();
    REQUIRE(eventually([&] { return count_lines(process.out()) > 60 && is_rumbling(process); }));
    process.signal(SIGTERM);
    CHECK(process.wait() == 0);
    CHECK_FALSE(is_rumbling(process));
    CHECK(loudness(Wav(folder.path("a.wav")).left) > 1e-3);
}

TEST_CASE("join renders what its player hears, with a game's broken file replaced") {
    const ScratchFolder folder;
    Match match(
        {"plugins.load=audio," + virtual_pad, "plugins.audio.out=" + folder.path("a.wav"),
         "plugins.audio.sounds=[{on = 'landing', file = '" + folder.write("thud.wav", "not sound") + "'}]"});
    CHECK(logs(*match.client, "thud.wav' as a WAV file"));
    CHECK(eventually([&] {
        return std::filesystem::exists(folder.path("a.wav")) &&
               std::filesystem::file_size(folder.path("a.wav")) > 1000 &&
               loudness(Wav(folder.path("a.wav")).left) > 1e-3;
    }));
    match.leave();
}

TEST_CASE("with no library and no device, each says what it needs, and the game goes on") {
    const ScratchFolder folder;
    const std::string absent = folder.path("absent.so");
    setenv("ALSOFT_DRIVERS", "null", 1);
    Daemon daemon({"plugins.load=bci,haptic,audio", "plugins.bci.source=brainflow",
                   "plugins.bci.brainflow_library=" + absent, "plugins.haptic.gamepad=No such pad",
                   "plugins.haptic.cues.stream=rig", "plugins.haptic.lsl_library=" + absent,
                   "plugins.audio.device=No such card"});
    unsetenv("ALSOFT_DRIVERS");
    for (const char* text : {"install BrainFlow 5", "install liblsl", "no gamepad that can rumble",
                             "no sound card called 'No such card'"}) {
        CHECK(logs(daemon.process(), text));
    }
    const double ticks = daemon.metric("lpl_ticks_total");
    CHECK(eventually([&] { return daemon.metric("lpl_ticks_total") > ticks + 5; }));
}

TEST_CASE("wrong settings are refused by name") {
    const auto [setting, named] =
        GENERATE(table<std::string, std::string>({{"bci.source=muse", "one of cyton, lsl"},
                                                  {"bci.blink_channels=a", "'blink_channels' must be"},
                                                  {"haptic.max_amplitude=2", "max_amplitude"},
                                                  {"haptic.cues.max_slew=0", "max_slew"},
                                                  {"audio.out=server.key", ".wav"}}));
    const Finished checked =
        run(lplserverd({"check", "--set", "plugins.load=bci,haptic,audio", "--set", "plugins." + setting}));
    CHECK(checked.status != 0);
    CHECK_THAT(checked.err, Contains(named));
}
