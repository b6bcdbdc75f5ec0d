#include "daemon/run/preflight/mesh_preflight.hpp"

#include "core/parsing/text_file.hpp"
#include "daemon/config/credentials.hpp"
#include "daemon/run/preflight/preflight.hpp"
#include "mesh/checkpoints/shared_store.hpp"

#include <climits>
#include <unistd.h>

namespace lpl {
namespace {

constexpr size_t max_secret_file_bytes = size_t{1} << 20;

using Refuse = FunctionRef<void(std::string_view key, const std::string& why)>;

void read_secrets(MeshSettings& mesh, Refuse refuse) {
    const auto first_line = [&](std::string_view key, const std::string& path) {
        const Result<std::string> text = path.empty() ? "" : read_text_file(path, max_secret_file_bytes);
        if (!text) {
            refuse(key, "is unusable: " + text.error().message);
        }
        return text ? text->substr(0, text->find('\n')) : "";
    };
    mesh.etcd.password = first_line("mesh.etcd_password_file", mesh.etcd.password_file);
    mesh.postgres.password = first_line("mesh.postgres_password_file", mesh.postgres.password_file);
    first_line("mesh.etcd_ca_file", mesh.etcd.ca_file);
    first_line("mesh.etcd_cert_file", mesh.etcd.cert_file);
    first_line("mesh.etcd_key_file", mesh.etcd.key_file);
    if (mesh.etcd.user.empty() != mesh.etcd.password_file.empty()) {
        refuse("mesh.etcd_user", "and mesh.etcd_password_file go together");
    }

    const Result<TokenKey> key = read_key_file(mesh.key_file);
    mesh.key = key.value_or(TokenKey{});
    if (!key) {
        refuse("mesh.key_file", "is unusable: " + key.error().message);
    } else if (*key == development_key() && !lpl_address_is_loopback(&mesh.listen)) {
        refuse("mesh.listen",
               "is not loopback, and anyone could pose as a node with the development key (set "
               "mesh.key_file to a key from `lplserverd keygen`)");
    }
}

void check_addresses(const Settings& settings, Refuse refuse) {
    const MeshSettings& mesh = settings.mesh;
    if (mesh.advertise.family == LPL_FAMILY_NONE ? lpl_address_is_wildcard(&mesh.listen)
                                                 : !can_be_sent_to(mesh.advertise)) {
        refuse("mesh.advertise", "must be the address and port at which the other nodes reach this one");
    }
    if (settings.server.session.advertise.empty() && lpl_address_is_wildcard(&settings.listen)) {
        refuse("net.advertise",
               "is empty and net.listen is a wildcard, so other nodes could send no player here");
    }
    if (settings.metrics_listen == mesh.listen && mesh.listen.port != 0) {
        refuse("mesh.listen", "is also metrics.listen (give each its own port)");
    }
}

} // namespace

void prepare_mesh(LoadedSettings& loaded, std::vector<Error>& errors) {
    const Settings& settings = loaded.settings;
    MeshSettings& mesh = loaded.settings.mesh;
    const auto refuse = [&](std::string_view key, const std::string& why) {
        errors.push_back(loaded.error_at(key, why));
    };
    if (!mesh.enabled()) {
        if (!mesh.postgres.connection.empty() || !mesh.node.empty()) {
            refuse(mesh.node.empty() ? "mesh.postgres" : "mesh.node",
                   "is set, but a mesh also needs mesh.etcd");
        }
        return;
    }
    if (std::array<char, HOST_NAME_MAX + 1> host{};
        mesh.node.empty() && gethostname(host.data(), host.size()) == 0) {
        mesh.node = host.data();
    }
    if (mesh.world.empty()) {
        refuse("mesh.world", "must not be empty");
    }
    if (mesh.postgres.connection.empty()) {
        refuse("mesh.etcd", "is set, but a mesh also needs mesh.postgres");
    } else if (const std::string_view fault = connection_fault(mesh.postgres.connection); !fault.empty()) {
        refuse("mesh.postgres", std::string(fault));
    }
    if (settings.server.rollback.enabled) {
        refuse("netcode.strategy", "is rollback, which a mesh cannot do (set it to authoritative)");
    }
    if (const uint32_t chunk_m = settings.simulation.world.chunk_metres;
        mesh.border_m > MeshSettings::most_border_chunks * chunk_m) {
        refuse("mesh.border", fmt::format("is {}, which is more than {} times world.chunk_size ({})",
                                          mesh.border_m, MeshSettings::most_border_chunks, chunk_m));
    }
    check_addresses(settings, refuse);
    read_secrets(mesh, refuse);
}

} // namespace lpl
