#pragma once

#include "e2e/harness/daemon.hpp"
#include "link/private_link.hpp"

#include <map>
#include <nlohmann/json.hpp>

namespace lpl::test {

/// etcd, PostgreSQL and a bridge in one network namespace, which the test's own thread is in too, and a
/// namespace on that bridge for each node. None has a way out.
class Cluster {
public:
    static constexpr const char* hub_ip = "192.0.2.1";
    static constexpr const char* postgres = "host=192.0.2.1 user=lpl dbname=postgres";

    Cluster();
    ~Cluster();

    /// Each waits until it answers.
    void start_etcd(const Arguments& more = {});
    void start_postgres(const Arguments& more = {});
    void stop_postgres();

    /// Nodes count from 1. It does not wait.
    Process& start(int node, const Arguments& settings, const Arguments& flags = {});
    void start_all(int count, const Arguments& settings, const Arguments& flags = {});
    /// With SIGTERM to all at once. Each must exit with 0.
    void stop_all();
    [[nodiscard]] Process& operator[](int node) { return *nodes_.at(node); }
    /// Takes the node off the bridge, or puts it back. It notices nothing but the silence.
    void set_link(int node, bool up);
    void shell(const std::string& script) const;

    /// Null if the node does not answer.
    nlohmann::json ctl(int node, Arguments words) const;
    /// Waits until the node is running in a partition map of that many nodes, all of which have entities.
    /// Gives `ctl mesh`.
    nlohmann::json await(int node, size_t count);
    [[nodiscard]] Arguments bots(int count, const Arguments& more) const;
    [[nodiscard]] std::string logs() const;

    ScratchFolder folder;
    std::optional<Process> etcd;

private:
    bench::NetworkNamespace hub_;
    bench::NetworkNamespace::Visit in_hub_{hub_};
    std::optional<Process> postgres_;
    std::map<int, bench::NetworkNamespace> places_;
    std::map<int, std::unique_ptr<Process>> nodes_;
};

} // namespace lpl::test
