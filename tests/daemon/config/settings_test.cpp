#include "daemon/run/engine.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "daemon/telemetry/metric_values.hpp"
#include "sim/simulation.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using Catch::Contains;
using Catch::StartsWith;

namespace {

std::string errors_of(const SettingsResult& result) {
    std::string lines;
    for (const Error& error : result ? std::vector<Error>{} : result.error()) {
        lines += error.message + "\n";
    }
    return lines;
}

std::string effective(const SettingsResult& result) {
    INFO(errors_of(result));
    REQUIRE(result.has_value());
    return to_toml(*result);
}

SettingsResult with(std::vector<std::string> overrides) {
    return preflight({.overrides = std::move(overrides)});
}

struct Files {
    test::ScratchFolder folder;

    [[nodiscard]] SettingsResult read(std::string_view text) const {
        return preflight({.file = folder.write("s.toml", text)});
    }
};

} // namespace

TEST_CASE_METHOD(Files, "an empty file gives the defaults, and what check prints reads back the same") {
    CHECK(effective(read("")) == effective(with({})));
    const std::string changed = effective(
        with({"auth.protocol_id=0xffffffffffffffff", "replication.view_radius=7", "metrics.listen=off",
              "log.file=" + folder.path("a \"b\"\\\t"), "net.advertise=[::1]:1,127.0.0.1:2"}));
    CHECK(effective(read(changed)) == changed);
}

TEST_CASE("each setting's default is also the default of its field") {
    const Settings declared = read_settings({}).value().settings;
    const Settings initialized;
    for (const Setting& row : setting_table()) {
        CAPTURE(row.key);
        CHECK(row.field.is_equal(declared, initialized));
    }
}

TEST_CASE("each setting has a key of its own, and each limit in the metrics is named after one") {
    const auto count = [](std::string_view key) {
        return std::ranges::count(setting_table(), key, &Setting::key);
    };
    for (const Setting& row : setting_table()) {
        CAPTURE(row.key);
        CHECK(count(row.key) == 1);
    }
    MetricValues{}.for_each_limit([&](std::string_view key, uint64_t) {
        CAPTURE(key);
        CHECK(count(key) == 1);
    });
}

// Saved worlds hold these lines, and the nodes of a mesh compare them.
TEST_CASE("the settings that shape the world are recorded in a fixed order and spelling") {
    const LoadedSettings loaded = with({"replication.view_radius=100"}).value();
    const std::vector<std::string> recorded = {"sim.tick_rate=60",
                                               "sim.max_rewindable=65536",
                                               "world.seed=1",
                                               "world.max_entities=4194304",
                                               "world.max_commands=262144",
                                               "physics.gravity=9.81",
                                               "physics.damping=0.995",
                                               "physics.ground_friction=1.0",
                                               "physics.iterations=4",
                                               "physics.support_levels=128",
                                               "physics.sleep_ticks=30",
                                               "physics.sleep_speed=0.1",
                                               "physics.max_touches=65536",
                                               "tiers.enabled=true",
                                               "tiers.background_rate=10",
                                               "plugins.max_timers=1048576",
                                               "plugins.max_table_entries=65536",
                                               "plugins.max_effect_kib=16384",
                                               "tiers.active_radius=150",
                                               "tiers.background_radius=200"};
    CHECK(rules_of(loaded).settings == recorded);
}

TEST_CASE("the tiers' radii follow the view radius unless they are set, and must fit each other") {
    const auto radii = [](std::vector<std::string> overrides) {
        const TierRadii result = with(std::move(overrides)).value().settings.simulation.tiers.radii;
        return std::vector{result.active_m, result.background_m};
    };
    using Metres = std::vector<uint32_t>;
    CHECK(with({}).value().settings.simulation.tiers.enabled);
    CHECK(radii({}) == Metres{TierRadii{}.active_m, TierRadii{}.background_m});
    CHECK(radii({"replication.view_radius=100"}) == Metres{150, 200});
    CHECK(radii({"replication.view_radius=1"}) == Metres{16, 16});
    CHECK(radii({"tiers.active_radius=90"}) == Metres{90, 90});

    CHECK_THAT(errors_of(with({"tiers.active_radius=31"})), Contains("less than replication.view_radius"));
    CHECK_THAT(errors_of(with({"tiers.active_radius=9", "replication.view_radius=5"})), Contains("(16)"));
    CHECK_THAT(errors_of(with({"tiers.background_radius=47"})), Contains("less than tiers.active_radius"));
    CHECK_THAT(errors_of(with({"tiers.background_rate=61"})), Contains("more than sim.tick_rate"));
    CHECK(with({"tiers.background_rate=61", "tiers.enabled=false"}).has_value());
}

TEST_CASE("the simulation accepts both ends of every range") {
    const bool high = GENERATE(false, true);
    std::vector<std::string> overrides;
    for (const Setting& row : setting_table()) {
        if (row.type.max_integer != 0) {
            overrides.push_back(
                fmt::format("{}={}", row.key, high ? row.type.max_integer : row.type.min_integer));
        } else if (row.type.max_number != 0) {
            overrides.push_back(
                fmt::format("{}={}", row.key, high ? row.type.max_number : row.type.min_number));
        }
    }
    // These must fit others.
    overrides.insert(overrides.end(),
                     {"world.bodies=1", "sim.realtime_priority=0", "overload.restore_below=0"});
    const Settings settings = with(overrides).value().settings;
    WorkerPool workers(1);
    const auto simulation = Simulation::create(settings.simulation, workers);
    INFO((simulation ? "" : simulation.error().message));
    CHECK(simulation.has_value());
}

TEST_CASE("every number is accepted to the ends of its range, and refused beyond") {
    using Kind = SettingType::Kind;
    for (const Setting& row : setting_table()) {
        const auto accepts = [&](const auto& value) {
            return read_settings({.overrides = {fmt::format("{}={}", row.key, value)}}).has_value();
        };
        const SettingType& type = row.type;
        CAPTURE(row.key);
        if (type.kind == Kind::integer || type.kind == Kind::power_of_two) {
            CHECK((accepts(type.min_integer) && accepts(type.max_integer)));
            CHECK_FALSE(accepts(static_cast<int64_t>(type.min_integer) - 1));
            CHECK_FALSE(accepts(static_cast<__uint128_t>(type.max_integer) + 1));
            CHECK_FALSE(accepts("1.5"));
        } else if (type.kind == Kind::number) {
            CHECK((accepts(type.min_number) && accepts(type.max_number)));
            CHECK_FALSE((accepts(type.min_number - 0.01) || accepts(type.max_number + 0.01)));
            CHECK_FALSE((accepts("nan") || accepts("inf")));
        }
    }
}

TEST_CASE_METHOD(Files, "every setting refuses a value of another type, by file, line and key") {
    for (const Setting& row : setting_table()) {
        for (const char* value : {"1979-05-27", "{ a = 1 }", "[[1]]"}) {
            CHECK_THAT(errors_of(read(fmt::format("[{}]\n\n{} = {}\n", row.table(), row.name(), value))),
                       StartsWith(fmt::format("{}:3: '{}' must be ", folder.path("s.toml"), row.key)));
        }
    }
}

TEST_CASE_METHOD(Files, "all the errors of a file come at once, in its order, with the nearest valid name") {
    const std::string errors = errors_of(read("seed = 1\n"
                                              "log = 'debug'\n"
                                              "[sim]\n"
                                              "tickrate = 60\n"
                                              "threads = '2'\n"
                                              "[net]\n"
                                              "transports = ['iouring']\n"
                                              "listen = 'localhost:7777'\n"
                                              "[metric]\n"));
    CHECK_THAT(errors, Catch::Matches(R"(.*:1: unknown key 'seed' \(did you mean 'world.seed'\?\)
.*:2: 'log' must be a table .*
.*:4: unknown key 'sim.tickrate' \(did you mean 'sim.tick_rate'\?\)
.*:5: 'sim.threads' must be an integer from 0 to \d+, not the string "2"
.*:7: 'net.transports' must be .* \(did you mean "io_uring"\?\)
.*:8: 'net.listen' must be an IP address and port, not "localhost:7777" .*
.*:9: unknown table 'metric' \(did you mean 'metrics'\?\)
)"));
    CHECK_THAT(errors_of(read("'sim.threads' = 1\nsim.threads = 2\n")),
               Contains(":2: 'sim.threads' is set at"));
}

TEST_CASE_METHOD(Files, "a file from Windows, with names in any case, reads as the clean one") {
    const std::string clean = effective(read("[net]\ntransports = ['io_uring']\n[log]\nlevel = 'debug'\n"));
    const std::string saved = "[net]\r\ntransports = ['IO_URING']\r\n[log]\r\nlevel = 'Debug'\r\n";
    CHECK(effective(read("\xef\xbb\xbf" + saved)) == clean);
    std::string utf16 = "\xff\xfe";
    for (const char c : saved) {
        utf16 += {c, '\0'};
    }
    CHECK(effective(read(utf16)) == clean);
}

TEST_CASE("--set takes values as a shell leaves them, and the last one wins") {
    const std::string list = GENERATE(R"(["socket", "io_uring"])", "[socket, io_uring]", "socket,IO_URING");
    const Settings settings =
        with({"net.transports=" + list, "net.advertise=[::1]:7", "net.listen='[::1]:0'", "sim.tick_rate=20",
              "sim.tick_rate = 30", "auth.allow_development_key=True",
              "auth.protocol_id=18446744073709551615", "metrics.listen="})
            .value()
            .settings;
    CHECK(settings.transports == std::vector{transport_kind::socket, transport_kind::io_uring});
    CHECK(to_string(settings.server.session.advertise.at(0)) == "[::1]:7");
    CHECK(to_string(settings.listen) == "[::1]:0");
    CHECK(settings.server.tick_rate == 30);
    CHECK(settings.allow_development_key);
    CHECK(settings.server.session.protocol_id == UINT64_MAX);
    CHECK_FALSE(settings.metrics_listen);
}

TEST_CASE("a wrong --set is refused") {
    CHECK(errors_of(with({"sim.tickrate=1"})) ==
          "--set: unknown key 'sim.tickrate' (did you mean 'sim.tick_rate'?)\n");
    CHECK_THAT(errors_of(with({"sim.tick_rate"})), Contains("expected KEY=VALUE"));
    CHECK_THAT(errors_of(with({"sim.tick_rate=30\nsim.threads=1"})), Contains("must be an integer"));
    CHECK_THAT(errors_of(with({"net.transports="})), Contains("not an empty list"));
    CHECK_THAT(errors_of(with({"net.transports=socket,socket"})), Contains("twice"));
    CHECK_THAT(errors_of(with({"world.chunk_size=48"})), Contains("a power of two"));
}

TEST_CASE_METHOD(Files, "a relative path starts from the file that holds it, or from where --set was typed") {
    const SettingsSource source{.file = folder.write("s.toml", "auth.key_file = 'key'"),
                                .overrides = {"log.file=2024"}};
    const Settings settings = read_settings(source).value().settings;
    CHECK(settings.key_file == folder.path("key"));
    CHECK(settings.log.file == std::filesystem::current_path() / "2024");
}

TEST_CASE_METHOD(Files, "the development key is for loopback unless a setting allows more") {
    const std::string exposed = GENERATE("net.listen=0.0.0.0:7777", "net.listen=[::]:7777",
                                         "net.listen=192.0.2.1:7777", "net.advertise=192.0.2.1:7777");
    CHECK_THAT(errors_of(with({exposed})), Contains("development key"));
    CHECK(with({exposed, "auth.allow_development_key=true"}).has_value());
    CHECK(with({exposed, "auth.key_file=" + folder.write("own", std::string(64, 'a'))}).has_value());

    std::string published;
    for (const uint8_t byte : development_key()) {
        published += fmt::format("{:02x}", byte);
    }
    CHECK_THAT(errors_of(with({exposed, "auth.key_file=" + folder.write("published", published)})),
               Contains("development key"));
}

TEST_CASE_METHOD(Files, "what would stop the server from starting is found beforehand") {
    CHECK_THAT(errors_of(read("\nauth.key_file = 'absent'")),
               Contains(":2: 'auth.key_file'") && Contains("No such file"));
    CHECK_THAT(errors_of(read("log.file = 'absent/log'")), Contains("No such file"));
    CHECK_THAT(errors_of(read("log.file = '.'")), Contains("Is a directory"));
    folder.write("key", std::string(64, 'a'));
    CHECK_THAT(errors_of(read("log.file = 'key'\nauth.key_file = './key'")), Contains("is the key file"));
    CHECK_THAT(errors_of(read("net.advertise = ['127.0.0.1:0']")), Contains("cannot send to"));
    CHECK_THAT(errors_of(read("[world]\nbodies = 11\nmax_entities = 10")), Contains("world.max_entities"));

    CHECK(read("log.file = 'log'").has_value());
    CHECK_FALSE(std::filesystem::exists(folder.path("log")));
}

TEST_CASE_METHOD(Files, "a scene file is found beside the settings, and is checked with them") {
    folder.write("yard.toml", "\xef\xbb\xbf# A yard\r\nformat = 1\r\n[[body]]\r\nbase = [1, 0, 0]\r\n");
    const SettingsResult loaded = read("[world]\nscene = 'yard.toml'\nmax_entities = 5");
    CHECK_THAT(effective(loaded), Contains(folder.path("yard.toml")));
    CHECK(loaded->scene.value().bodies.at(0).body.position.x == metres(1));

    folder.write("yard.toml", "format = 1\r\n[[body]]\r\nbase = 1\r\nmass = 0\r\n");
    CHECK_THAT(errors_of(read("world.scene = 'yard.toml'")),
               Contains("yard.toml:3: 'base'") && Contains("yard.toml:4: 'mass'"));
    CHECK_THAT(errors_of(read("world.scene = 'gone.toml'")),
               Contains("s.toml:1: 'world.scene' is unusable: cannot read"));
    CHECK_THAT(errors_of(with({"world.scene=crwod"})), Contains("(did you mean \"crowd\"?)"));
    CHECK_FALSE(with({"world.scene=Pile"}).value().scene);
}

TEST_CASE("an override must be UTF-8, like a file") {
    for (const std::string key : {"plugins.load", "log.file", "world.scene", "plugins.game.title"}) {
        CHECK(read_settings({.overrides = {key + "=./caf\xe9"}}).error().at(0).message ==
              "--set: '" + key + "' must be UTF-8 text");
        CHECK(read_settings({.overrides = {key + "=./café"}}).has_value());
    }
}

TEST_CASE_METHOD(Files, "a mesh that cannot work is refused, and no message or listing shows a password") {
    const std::vector<std::string> node{"mesh.etcd=http://127.0.0.1:1", "mesh.postgres=host=db user=lpl",
                                        "mesh.postgres_password_file=" +
                                            folder.write("pw", "\xef\xbb\xbfhunter 2\r\n")};
    const Settings settings = with(node).value().settings;
    CHECK(settings.mesh.postgres.password == "hunter 2");
    CHECK(!settings.mesh.node.empty());
    CHECK_THAT(effective(with(node)), !Catch::Contains("hunter"));
    CHECK(effective(read(effective(with(node)))) == effective(with(node)));

    const auto [setting, why] = GENERATE(table<std::string, std::string>({
        {"netcode.strategy=rollback", "a mesh cannot do"},
        {"mesh.etcd=[]", "also needs mesh.etcd"},
        {"mesh.postgres=", "also needs mesh.postgres"},
        {"mesh.etcd=127.0.0.1:2379", "start with http://"},
        {"mesh.etcd=http://me:hunter@127.0.0.1", "no user or password"},
        {"mesh.postgres=host=db password=hunter", "holds a password"},
        {"mesh.postgres=postgresql://me:hunter@db/lpl", "holds a password"},
        {"mesh.postgres=hunter", "not a connection string"},
        {"mesh.node=a/b", "letters, digits"},
        {"mesh.border=513", "4 times world.chunk_size"},
        {"mesh.listen=192.0.2.1:7877", "development key"},
        {"mesh.advertise=0.0.0.0:1", "at which the other nodes reach"},
        {"mesh.etcd_user=lpl", "go together"},
        {"mesh.etcd_ca_file=/missing", "is unusable"},
    }));
    std::vector<std::string> overrides = node;
    overrides.push_back(setting);
    const SettingsResult refused = with(overrides);
    REQUIRE(!refused);
    CHECK_THAT(refused.error().front().message, Catch::Contains(why) && !Catch::Contains("hunter"));
}

TEST_CASE("text on the command line may look like a number") {
    const SettingsResult loaded = read_settings({std::nullopt, {"mesh.etcd_user=1234"}});
    REQUIRE(loaded.has_value());
    CHECK_THAT(to_toml(*loaded), Catch::Contains("etcd_user = \"1234\""));
}
