#include "mesh/cluster.hpp"

#include <catch2/catch.hpp>

#include <csignal>

namespace lpl::test {
namespace {

void start_service(std::optional<Process>& process, Arguments arguments, const Arguments& more,
                   std::string_view ready) {
    arguments.insert(arguments.end(), more.begin(), more.end());
    process.emplace(arguments);
    const bool settled = eventually([&] { return process->err().contains(ready) || !process->running(); });
    INFO(process->err());
    REQUIRE((settled && process->running()));
}

} // namespace

Cluster::Cluster() : hub_(bench::NetworkNamespace::create().value()) {
    // Without an address of its own, a bridge changes to that of a new port, and nodes keep sending to the
    // old.
    shell(fmt::format("ip link add hub address 02:00:00:00:00:01 type bridge; ip address add {}/24 dev hub; "
                      "ip link set hub up",
                      hub_ip));
    REQUIRE(run(lplserverd({"keygen", folder.path("key")})).status == 0);
}

Cluster::~Cluster() {
    if (std::uncaught_exceptions() != 0) {
        fmt::print(stderr, "{}", logs());
    }
    nodes_.clear();
    stop_postgres();
}

void Cluster::shell(const std::string& script) const {
    const Result<std::string> ran = hub_.run(script);
    INFO(script << (ran ? "" : ran.error().message));
    REQUIRE(ran);
}

void Cluster::start_etcd(const Arguments& more) {
    start_service(etcd, {LPL_SERVICE, "etcd", folder.path(""), hub_ip, "2379"}, more,
                  "ready to serve client requests");
}

void Cluster::start_postgres(const Arguments& more) {
    start_service(postgres_, {LPL_SERVICE, "postgres", folder.path(""), hub_ip, "5432"}, more,
                  "ready to accept");
}

// As in a crash, but it takes its children along.
void Cluster::stop_postgres() {
    if (postgres_) {
        postgres_->signal(SIGQUIT);
        postgres_->wait();
        postgres_.reset();
    }
}

Process& Cluster::start(int node, const Arguments& settings, const Arguments& flags) {
    const std::string ip = fmt::format("192.0.2.{}", 10 + node);
    if (!places_.contains(node)) {
        const bench::NetworkNamespace& place =
            places_.emplace(node, bench::NetworkNamespace::create().value()).first->second;
        shell(fmt::format(
            "ip link add port{0} type veth peer name link0 netns {1}; ip link set port{0} master hub up",
            node, place.path()));
        REQUIRE(place.run(fmt::format("ip address add {}/24 dev link0; ip link set link0 up", ip)));
    }
    Arguments all{fmt::format("mesh.etcd=http://{}:2379", hub_ip),
                  fmt::format("mesh.postgres={}", postgres),
                  fmt::format("mesh.node=n{}", node),
                  fmt::format("mesh.listen={}:7877", ip),
                  fmt::format("net.listen={}:7777", ip),
                  "mesh.key_file=" + folder.path("key"),
                  "admin.socket=" + folder.path(std::to_string(node)),
                  "auth.allow_development_key=true",
                  "net.transports=socket",
                  "sim.threads=1",
                  "world.chunk_size=16"};
    all.insert(all.end(), settings.begin(), settings.end());
    const bench::NetworkNamespace::Visit there(places_.at(node));
    return *(nodes_[node] = std::make_unique<Process>(serve_arguments(all, flags)));
}

void Cluster::start_all(int count, const Arguments& settings, const Arguments& flags) {
    nodes_.clear();
    Arguments all = settings;
    all.push_back(fmt::format("mesh.start_nodes={}", count));
    for (int node = 1; node <= count; ++node) {
        start(node, all, flags);
    }
}

void Cluster::stop_all() {
    for (const auto& [node, process] : nodes_) {
        process->signal(SIGTERM);
    }
    for (const auto& [node, process] : nodes_) {
        REQUIRE(process->wait() == 0);
    }
}

void Cluster::set_link(int node, bool up) {
    shell(fmt::format("ip link set port{} {}", node, up ? "master hub" : "nomaster"));
}

nlohmann::json Cluster::ctl(int node, Arguments words) const {
    words.insert(words.begin(), {"ctl", "--json", "--socket", folder.path(std::to_string(node))});
    const Finished finished = run(lplserverd(words));
    return finished.status == 0 ? nlohmann::json::parse(finished.out) : nullptr;
}

nlohmann::json Cluster::await(int node, size_t count) {
    nlohmann::json mesh;
    REQUIRE(eventually([&] {
        mesh = ctl(node, {"mesh"});
        return !(*this)[node].running() ||
               (mesh["state"] == "running" && mesh.contains("hash") && mesh["nodes"].size() == count &&
                std::ranges::all_of(mesh["nodes"], [](const auto& each) { return each["entities"] != 0; }));
    }));
    REQUIRE((*this)[node].running());
    return mesh;
}

Arguments Cluster::bots(int count, const Arguments& more) const {
    Arguments arguments =
        lplserverd({"bots", "--server", "192.0.2.11:7777", "--count", std::to_string(count), "--seconds",
                    "600", "--json", "--set", "auth.allow_development_key=true"});
    arguments.insert(arguments.end(), more.begin(), more.end());
    return arguments;
}

std::string Cluster::logs() const {
    std::string all;
    for (const auto& [node, process] : nodes_) {
        all += fmt::format("--- node {}\n{}", node, process->err());
    }
    return all;
}

} // namespace lpl::test
