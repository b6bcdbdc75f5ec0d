#include "daemon/admin/socket.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

using namespace lpl;

namespace {

/// Its clock barely moves, so no client ever times out.
struct AdminClients {
    /// An empty command sends nothing.
    [[nodiscard]] Descriptor ask(const std::string& command) const {
        sockaddr_un name{AF_UNIX, {}};
        folder.path("socket").copy(name.sun_path, sizeof name.sun_path - 1);
        Descriptor client(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
        REQUIRE(connect(client.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0);
        if (const std::string request = std::string("text") + '\0' + command + '\0'; !command.empty()) {
            REQUIRE(send(client.get(), request.data(), request.size(), 0) == std::ssize(request));
            REQUIRE(shutdown(client.get(), SHUT_WR) == 0);
        }
        return client;
    }

    void serve(int ticks) {
        const auto answer = [](AdminRequest& request) -> AdminAnswer {
            if (request.words.front() == "wait") {
                return std::nullopt;
            }
            // The long one is more than a socket holds.
            return fail("{}", std::string(request.words.front() == "long" ? 1U << 20 : 1U, 'x'));
        };
        while (ticks-- > 0) {
            admin->finish(++now_ns, answer);
        }
    }

    static bool is_dropped(const Descriptor& client) {
        pollfd events{client.get(), 0, 0};
        return poll(&events, 1, 0) > 0;
    }

    test::ScratchFolder folder;
    std::unique_ptr<AdminSocket> admin = AdminSocket::open(folder.path("socket")).value();
    uint64_t now_ns = 0;
};

} // namespace

TEST_CASE_METHOD(AdminClients, "clients that send nothing or read nothing make room for a command") {
    const Descriptor patient = ask("wait");
    const std::string command = GENERATE(as<std::string>(), "", "long");
    std::vector<Descriptor> stuck;
    while (stuck.size() < AdminSocket::max_clients + 16) {
        stuck.push_back(ask(command));
    }
    const Descriptor last = ask("short");
    serve(32);
    char answer[64] = {};
    REQUIRE(recv(last.get(), answer, sizeof answer - 1, 0) > 0);
    CHECK(std::string(answer) == "error\nx");
    CHECK(std::ranges::count_if(stuck, is_dropped) >= 16);
    CHECK_FALSE(is_dropped(stuck.back()));
    CHECK_FALSE(is_dropped(patient));
}
