#include "transport/xdp/program.hpp"

#include "bpf/object.h"
#include "core/host/clock.hpp"
#include "transport/busy_retry.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/if_link.h>
#include <netinet/in.h>

#include <cerrno>
#include <cstring>

namespace lpl::xdp {
namespace {

std::unexpected<Error> cannot_load(int error) {
    switch (error) {
    case EPERM:
    case EACCES:
        return fail(
            "this process may not load its program (grant CAP_BPF, CAP_NET_ADMIN and CAP_NET_RAW, and "
            "allow the bpf system call in the seccomp profile)");
    case ENOSYS:
    case EINVAL:
        return fail("the kernel cannot load its program (use Linux 6.1 or later, with CONFIG_BPF_SYSCALL and "
                    "CONFIG_XDP_SOCKETS)");
    default:
        return fail("loading its program failed: {}", std::strerror(error));
    }
}

/// The log ends with the objection, and then a line of statistics.
std::unexpected<Error> refused_by_verifier(std::string_view log) {
    log = log.substr(0, log.rfind("\nprocessed "));
    return fail("this kernel's verifier refused its program: {} (grant CAP_PERFMON too, under which it is "
                "less strict)",
                log.substr(log.rfind('\n') + 1));
}

std::unexpected<Error> cannot_attach(const Interface& interface, XdpMode mode, int error) {
    if (error == EBUSY || error == EEXIST) {
        return fail(
            "{} has an XDP program already (an interface serves one daemon; 'ip link show {}' has the "
            "other's id)",
            interface.name, interface.name);
    }
    if (mode == XdpMode::native || mode == XdpMode::native_copy) {
        return fail("the driver of {} refused its program: {} (set net.xdp_mode to auto)", interface.name,
                    std::strerror(error));
    }
    return fail("attaching its program to {} failed: {}", interface.name, std::strerror(error));
}

} // namespace

void Program::Close::operator()(bpf_object* object) const {
    bpf_object__close(object);
}

Result<Program> Program::load(const Interface& interface, uint16_t port, const XdpOptions& options,
                              uint64_t secret) {
    // libbpf would write to standard error, past the log.
    libbpf_set_print(nullptr);

    Program program;
    bpf_object_open_opts open_options{};
    open_options.sz = sizeof open_options;
    open_options.object_name = "lpl";
    // Filled only if the verifier refuses the program.
    std::vector<char> verdict(size_t{1} << 20);
    open_options.kernel_log_buf = verdict.data();
    open_options.kernel_log_size = verdict.size();
    program.object_.reset(bpf_object__open_mem(lpl_steer_object, lpl_steer_object_bytes, &open_options));
    bpf_object* object = program.object_.get();
    if (object == nullptr) {
        return cannot_load(errno);
    }
    const auto map = [&](const char* name) { return bpf_object__find_map_by_name(object, name); };

    lpl_steer_config config{};
    config.secret = secret;
    config.hello_period_ns =
        options.hellos_per_source_per_second == 0 ? 0 : ns_per_second / options.hellos_per_source_per_second;
    config.port = htons(port);
    config.screen = options.screen;
    const auto destinations = static_cast<uint32_t>(interface.destinations.size());
    const int cpus = libbpf_num_possible_cpus();
    if (cpus < 0) {
        return fail("cannot count this host's CPUs (let this process read /sys/devices/system/cpu/possible)");
    }
    if (bpf_map__set_initial_value(map(".rodata"), &config, sizeof config) != 0 ||
        bpf_map__set_max_entries(map("destinations"), destinations) != 0 || bpf_object__load(object) != 0) {
        const int error = errno;
        return verdict.front() != '\0' ? refused_by_verifier(verdict.data()) : cannot_load(error);
    }
    for (const lpl_steer_destination& destination : interface.destinations) {
        const uint8_t present = 1;
        if (bpf_map_update_elem(bpf_map__fd(map("destinations")), &destination, &present, BPF_ANY) != 0) {
            return cannot_load(errno);
        }
    }
    program.program_ = bpf_program__fd(bpf_object__find_program_by_name(object, "lpl_steer"));
    program.queues_ = bpf_map__fd(map("queues"));
    program.drops_ = bpf_map__fd(map("drops"));
    program.drops_by_cpu_.resize(static_cast<size_t>(cpus));
    return program;
}

Result<> Program::attach(const Interface& interface, XdpMode mode) {
    const auto link = [&](bool native) {
        bpf_link_create_opts options{};
        options.sz = sizeof options;
        options.flags = native ? XDP_FLAGS_DRV_MODE : XDP_FLAGS_SKB_MODE;
        link_ = Descriptor(bpf_link_create(program_, static_cast<int>(interface.index), BPF_XDP, &options));
        native_ = native;
        return link_ ? 0 : -link_.get();
    };
    const int error = retry_while(EBUSY, [&] {
        if (mode != XdpMode::automatic) {
            return link(mode != XdpMode::generic);
        }
        const int refusal = interface.delegates ? EOPNOTSUPP : link(true);
        return refusal == 0 || refusal == EBUSY ? refusal : link(false);
    });
    return error == 0 ? Result<>() : cannot_attach(interface, mode, error);
}

Result<> Program::steer(uint32_t queue, int socket) {
    return bpf_map_update_elem(queues_, &queue, &socket, BPF_ANY) == 0 ? Result<>() : cannot_load(errno);
}

lpl_steer_drops Program::drops() const {
    // If this fails, the last reading stands.
    const uint32_t first = 0;
    bpf_map_lookup_elem(drops_, &first, drops_by_cpu_.data());
    lpl_steer_drops all{};
    for (const lpl_steer_drops& cpu : drops_by_cpu_) {
        all.oversize += cpu.oversize;
        all.malformed += cpu.malformed;
        all.wrong_version += cpu.wrong_version;
        all.source_rate_limit += cpu.source_rate_limit;
    }
    return all;
}

} // namespace lpl::xdp
