// Times depend on the machine, so they are printed here and checked in the simulated host.

#include "core/host/clock.hpp"
#include "e2e/harness/bots.hpp"
#include "mesh/checkpoints/shared_store.hpp"
#include "mesh/cluster.hpp"
#include "sim/simulation.hpp"
#include "store/records/blob.hpp"
#include "support/plain_settings.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;
using Json = nlohmann::json;

namespace {

// A sanitizer makes each of these several times as long, and sees the same code in fewer.
#if defined(LPL_TSAN) || defined(LPL_ASAN)
constexpr bool brief = true;
#else
constexpr bool brief = false;
#endif
constexpr uint32_t bodies = brief ? 300 : 2000;

/// A scene, and one simulation of it to check a mesh by.
struct Reference {
    Reference(const std::string& scene, uint32_t tick_rate) {
        SimulationSettings world = plain_settings();
        world.scene = {scene, bodies, 1, {}};
        world.world.tick_rate_hz = tick_rate;
        world.world.max_entities = 20'000;
        world.tiers.enabled = false;
        alone = Simulation::create(world, pool).value();
        settings = {"world.scene=" + scene, fmt::format("world.bodies={}", bodies),
                    "world.max_entities=20000", "tiers.enabled=false",
                    fmt::format("sim.tick_rate={}", tick_rate)};
    }

    std::string hash_at(Tick tick) {
        REQUIRE(alone->tick() <= tick);
        for (const Frame frame; alone->tick() < tick;) {
            alone->step(frame);
        }
        return fmt::format("{:016x}", alone->hash());
    }

    /// Only what is durable is sure to stay, which hash_at() needs.
    void check(Cluster& cluster, int node, size_t count) {
        const Json mesh = cluster.await(node, count);
        REQUIRE(mesh["entities"] == bodies);
        REQUIRE(mesh["hash"] == hash_at(mesh["tick"]));
        REQUIRE(!cluster.ctl(node, {"save"}).is_null());
    }

    [[nodiscard]] Arguments with(Arguments more) const {
        more.insert(more.begin(), settings.begin(), settings.end());
        return more;
    }

    WorkerPool pool{1};
    std::unique_ptr<Simulation> alone;
    Arguments settings;
};

struct Running : Cluster {
    Running() {
        start_etcd();
        start_postgres();
    }
};

std::string last_word_after(const std::string& log, std::string_view lead) {
    return word_after(log.substr(std::min(log.rfind(lead), log.size())), lead);
}

} // namespace

TEST_CASE_METHOD(Running,
                 "a scene has one hash after 600 ticks on 1, 2 and 4 daemons, also when chunks move") {
    for (const std::string scene : {"crowd", "rain", "pile"}) {
        Reference reference(scene, 240);
        for (const int count : {1, 2, 4}) {
            if (brief && (count != 2 || scene != "rain")) {
                continue;
            }
            CAPTURE(scene, count);
            start_all(count,
                      reference.with({fmt::format("mesh.world={}{}", scene, count), "mesh.lease_seconds=20",
                                      count == 2 ? "sim.threads=2" : "sim.threads=1"}),
                      {"--ticks", "600"});
            if (count > 1) {
                REQUIRE(eventually([&] { return !ctl(count, {"pause"}).is_null(); }));
                REQUIRE(!ctl(count, {"step", "50"}).is_null());
                REQUIRE(ctl(count, {"drain"})["entities"] > 0);
                REQUIRE(eventually([&] { return ctl(count, {"status"})["entities"] == 0; }));
                REQUIRE(!ctl(count, {"drain", "off"}).is_null());
                REQUIRE(ctl(count, {"resume"})["tick"] < 600);
            }
            for (int node = 1; node <= count; ++node) {
                REQUIRE((*this)[node].wait() == 0);
                CHECK_THAT((*this)[node].err(),
                           Contains("saved the world at tick 600, with the hash " + reference.hash_at(600)));
            }
        }
    }
}

TEST_CASE_METHOD(Running,
                 "a kill, a freeze, a partition, and outages of the services lose and double nothing") {
    Reference reference("crowd", 60);
    start_all(3, reference.settings);
    reference.check(*this, 2, 3);
    const auto survive = [&](const char* what, int witness, const std::function<void()>& fault) {
        const Json before = ctl(witness, {"mesh"});
        const uint64_t start_ns = stopwatch_ns();
        fault();
        const Tick last = ctl(witness, {"status"})["tick"];
        const Json after = await(witness, 2);
        const Tick loaded = std::stoul(last_word_after((*this)[witness].err(), " entities of tick "));
        fmt::print("{}: playing again after {:.1f} s, from {} ticks back\n", what,
                   static_cast<double>(stopwatch_ns() - start_ns) / 1e9, last - std::min(last, loaded));
        REQUIRE(after["epoch"] > before["epoch"]);
        REQUIRE(loaded >= before["durable_tick"]);
        reference.check(*this, witness, 2);
    };

    survive("SIGKILL", 2, [&] { (*this)[1].signal(SIGKILL); });
    start(1, reference.settings);
    reference.check(*this, 1, 3);

    survive("SIGSTOP", 1, [&] { (*this)[2].signal(SIGSTOP); });
    (*this)[2].signal(SIGCONT);
    reference.check(*this, 1, 3);

    if (!brief) {
        survive("a partition", 1, [&] { set_link(3, false); });
        CHECK(ctl(3, {"status"})["mesh"] == "waiting");
        set_link(3, true);
        reference.check(*this, 1, 3);

        survive("SIGKILL in a drain", 2, [&] {
            ctl(1, {"drain"});
            usleep(130'000);
            (*this)[1].signal(SIGKILL);
        });
        start(1, reference.settings);
        reference.check(*this, 1, 3);
    }

    const Json epoch = ctl(1, {"mesh"})["epoch"];
    stop_postgres();
    REQUIRE(eventually([&] { return ctl(1, {"status"})["storage_failing"] == true; }));
    start_postgres();
    REQUIRE(eventually([&] { return !ctl(1, {"save"}).is_null(); }));
    etcd.reset();
    Json held;
    REQUIRE(eventually([&] {
        held = ctl(1, {"status"});
        return held["mesh"] == "held" && held["durable_tick"] == held["tick"];
    }));
    start_etcd();
    REQUIRE(eventually([&] { return ctl(1, {"status"})["tick"] > held["tick"]; }));
    reference.check(*this, 1, 3);
    CHECK((ctl(1, {"mesh"})["epoch"] == epoch ||
           std::stoul(last_word_after((*this)[1].err(), " at tick ")) >= held["tick"]));
    stop_all();
}

TEST_CASE_METHOD(Running,
                 "arena's bots cross borders and sit through a rolling restart, and none is dropped") {
    const char* const asked = std::getenv("LPL_MESH_HOPS");
    const int count = brief ? 10 : 100;
    const double wanted = asked != nullptr ? std::stod(asked) : count;
    const Arguments settings{"plugins.load=arena", "world.scene=empty", "mesh.lease_seconds=10"};
    start_all(3, settings);
    REQUIRE(eventually([&] { return ctl(1, {"status"})["mesh"] == "running"; }));
    Process players(bots(count, {"--set", "plugins.load=arena"}));
    const auto total = [&](const char* column) {
        int sum = 0;
        for (const Json& node : ctl(1, {"mesh"}).value("nodes", Json::array())) {
            sum += node[column].get<int>();
        }
        return sum;
    };
    REQUIRE(eventually([&] { return total("sessions") == count; }));
    for (int node = 1; node <= 3; ++node) {
        (*this)[node].signal(SIGTERM);
        REQUIRE((*this)[node].wait() == 0);
        start(node, settings);
        await(node, 3);
    }
    const auto hops = [&] {
        double sum = 0;
        for (int node = 1; node <= 3; ++node) {
            sum += ctl(node, {"status"})["hops_in"].get<double>();
        }
        return sum;
    };
    for (int second = 0; second < 500 && hops() < wanted; ++second) {
        sleep(1);
    }
    CHECK(total("sessions") > 0);
    check_played(players, count);
    fmt::print("{} hops, and at most {} ms between two snapshots\n", field(players.out(), "hops"),
               field(players.out(), "longest_gap_ms"));
    CHECK(field(players.out(), "hops") >= wanted);
    CHECK(field(players.out(), "reconnects") == 0);

    Process& stranger = start(4, {"world.scene=empty"}, {"--accept-loss"});
    CHECK(stranger.wait() == 1);
    CHECK_THAT(stranger.err(), Contains("cannot join the mesh: its game is none") && Contains("is arena"));
    start(4, settings);
    REQUIRE(eventually([&] { return ctl(4, {"status"})["mesh"] == "running"; }));
    stop_all();
}

TEST_CASE_METHOD(Running, "PostgreSQL takes no write from an older epoch, or from nodes of another etcd") {
    const auto open = [](const char* world = "it's") { return open_postgres({postgres}, world); };
    const auto old = open();
    const auto present = open();
    const std::vector records{seal({RecordKind::chunk, 1, UINT64_MAX}, Bytes(3 << 20, 7)),
                              Record{{RecordKind::chunk, 2, 0}}};
    CHECK(!old->write(records, {}));
    REQUIRE(old->claim({UINT64_MAX, 5}));
    REQUIRE(old->write(records, {{records[1].id}}));
    REQUIRE(present->claim({UINT64_MAX, 6}));
    CHECK_THAT(old->write({}, {{records[0].id}}).error().message,
               Contains("is at epoch 6, and this node at 5"));
    CHECK(!old->claim({UINT64_MAX, 5}));
    CHECK_THAT(old->claim({1, 100}).error().message, Contains("another etcd"));

    CHECK(present->read(records[0].id).value() == records[0].blob);
    CHECK(present->size_bytes() == records[0].blob.size());
    CHECK(present->list({.kind = RecordKind::chunk, .limit = 1, .newest_first = true}).value().at(0).id ==
          records[1].id);
    CHECK(open("other")->list({RecordKind::chunk}).value().empty());
    REQUIRE(present->write({}, {{records[0].id}}));
    CHECK_THAT(present->read(records[0].id).error().message, Contains("is missing"));

    present->release();
    CHECK(eventually([&] { return old->claim({1, 2}).has_value(); }));
}

TEST_CASE_METHOD(Cluster, "a single daemon's world moves into a mesh whose services want TLS and passwords") {
    folder.write("password", "it's secret\n");
    folder.write("hba", "hostssl all all samenet scram-sha-256\n");
    const std::string cert = folder.path("cert");
    shell(fmt::format(
        "cd {}; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout secret "
        "-out cert -subj /O=test -addext subjectAltName=IP:{}; cp secret pg_secret; chown nobody pg_secret",
        folder.path(""), hub_ip));
    const std::string url = fmt::format("https://{}:2379", hub_ip);
    start_etcd({"--listen-client-urls", url, "--advertise-client-urls", url, "--cert-file", cert,
                "--key-file", folder.path("secret"), "--trusted-ca-file", cert, "--client-cert-auth",
                "--bcrypt-cost", "4"});
    for (const auto& [route, body] : {std::pair{"user/add", R"({"name": "root", "password": "it's secret"})"},
                                      {"role/add", R"({"name": "root"})"},
                                      {"user/grant", R"({"user": "root", "role": "root"})"},
                                      {"enable", "{}"}}) {
        const Finished asked = run({"curl", "--noproxy", "*", "-sS", "--fail-with-body", "--retry", "5",
                                    "--retry-all-errors", "--cacert", cert, "--cert", cert, "--key",
                                    folder.path("secret"), "-d", body, url + "/v3/auth/" + route});
        INFO(asked.out << asked.err);
        REQUIRE(asked.status == 0);
    }
    setenv("LPL_POSTGRES_PASSWORD_FILE", folder.path("password").c_str(), 1);
    start_postgres({"-c", "ssl=on", "-c", "ssl_cert_file=" + cert, "-c",
                    "ssl_key_file=" + folder.path("pg_secret"), "-c", "hba_file=" + folder.path("hba")});
    unsetenv("LPL_POSTGRES_PASSWORD_FILE");

    // Most of it starts out in pages.
    const Arguments world{"world.scene=idle", "world.bodies=20000", "storage.dir=" + folder.path("world"),
                          "world.chunk_size=128"};
    Arguments small = world;
    small.emplace_back("world.max_entities=10000");
    const Finished alone = run(serve_arguments(small, {"--ticks", "5"}));
    REQUIRE(alone.status == 0);

    Arguments secure = world;
    secure.insert(secure.end(),
                  {"mesh.etcd=" + url, "mesh.etcd_ca_file=" + cert, "mesh.etcd_cert_file=" + cert,
                   "mesh.etcd_key_file=" + folder.path("secret"), "mesh.etcd_user=root",
                   "mesh.etcd_password_file=" + folder.path("password"), "mesh.lease_seconds=10",
                   fmt::format("mesh.postgres={} sslmode=verify-ca sslrootcert={}", postgres, cert),
                   "mesh.postgres_password_file=" + folder.path("password")});
    for (const auto& [setting, why] :
         {std::pair<std::string, std::string>{"mesh.etcd_ca_file=", "certificate"},
          {"mesh.etcd_password_file=" + folder.path("hba"), "invalid user ID or password"},
          {"mesh.postgres_password_file=" + folder.path("hba"), "password authentication failed"}}) {
        Arguments wrong = secure;
        wrong.push_back(setting);
        CHECK(start(1, wrong).wait() == 1);
        CHECK_THAT((*this)[1].err(), Contains(why) && !Contains("secret"));
    }
    start(1, secure);
    CHECK(await(1, 1)["entities"] == 20'000);
    CHECK_THAT((*this)[1].err(), Contains("loaded 20000 entities of tick 5"));
    start(2, secure);
    CHECK(await(2, 2)["entities"] == 20'000);
    CHECK_THAT((*this)[2].err(), Contains("is not used"));
    stop_all();
}

TEST_CASE_METHOD(Running,
                 "PostgreSQL keeps the level for a node with no scene, and an edit needs all to stop") {
    // Its parts are more than one.
    std::string heights(size_t{1025} * 1025 * 2, '\0');
    Random random(1);
    std::ranges::generate(heights, [&] { return static_cast<char>(random.next()); });
    (void)folder.write("rough.r16", heights);
    const auto scene_at = [&](int height) -> Arguments {
        const std::string text =
            fmt::format("format = 2\nground = 0\n[[grid]]\nof = 'body'\nbase = [0, 0, 0]\n"
                        "count = [8, 1, 8]\nspacing = [9, 1, 9]\n[[terrain]]\n"
                        "file = 'rough.r16'\nposition = [999, {}, 0]\nsize = [1024, 1, 1024]\n",
                        height);
        return {"world.scene=" + folder.write(fmt::format("{}.toml", height), text), "tiers.enabled=false"};
    };
    const Arguments no_scene = {"world.scene=empty", "tiers.enabled=false"};
    start_all(1, scene_at(0));
    (void)await(1, 1);
    start(2, no_scene);
    (void)await(2, 2);
    const std::string first = word_after((*this)[2].err(), "its saved level ");
    CHECK(start(3, scene_at(5)).wait() == 1);
    CHECK_THAT((*this)[3].err(), Contains("cannot join the mesh: its level is") && Contains(first));

    for (const int node : {1, 2}) {
        (*this)[node].signal(SIGTERM);
    }
    REQUIRE(((*this)[1].wait() == 0 && (*this)[2].wait() == 0));
    start_all(1, scene_at(5));
    (void)await(1, 1);
    REQUIRE(!ctl(1, {"save"}).is_null());
    start(2, no_scene);
    CHECK(await(2, 2)["entities"] == 64);
    CHECK(word_after((*this)[2].err(), "its saved level ") ==
          word_after((*this)[1].err(), "takes the level "));
}
