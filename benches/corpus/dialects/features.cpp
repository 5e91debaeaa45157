// C++ with exceptions, virtual bases, templates and a coroutine, with no headers.
namespace std {
template <class R, class...> struct coroutine_traits { using promise_type = R::promise_type; };
template <class P = void> struct coroutine_handle {
  static coroutine_handle from_address(void *address) noexcept { return {address}; }
  operator coroutine_handle<>() const noexcept { return {address}; }
  void *address;
};
} // namespace std

struct Pause {
  bool await_ready() noexcept;
  void await_suspend(std::coroutine_handle<>) noexcept;
  void await_resume() noexcept;
};
struct Task {
  struct promise_type {
    Task get_return_object();
    Pause initial_suspend(), final_suspend() noexcept;
    void return_void(), unhandled_exception();
  };
};

namespace shapes {
struct Base { virtual ~Base(); virtual int size(int, ...); int id; };
struct Left : virtual Base { int size(int, ...) override; };
struct Guard { Guard(); Guard(const Guard &); ~Guard(); };
struct Both : Guard, Left { ~Both() override; static constexpr double ratio = 1.5; };
Both::~Both() {}
template <template <class> class Box, int *Address, class... Rest> struct Many { Box<int> box; };
template <class T = char> struct Box { T value; };
enum class Wide : long long { Least = -9223372036854775807 - 1 };
} // namespace shapes
using namespace shapes;
using shapes::Wide;

int counter;
Many<Box, &counter, int, Wide> many;
thread_local Guard per_thread;
inline Guard shared;
void takes(Guard, int);
Task pauses(int times) { while (times--) co_await Pause{}; }

int handles(Base *base, int (Base::*method)(int, ...)) {
  static Guard once;
  try {
    Guard guard;
    takes(guard, [&] { return (base->*method)(1); }());
    if (!dynamic_cast<Both *>(base)) throw 7;
  } catch (int code) {
    return code;
  } catch (...) {
    delete base;
    throw;
  }
  return (new Both)->size(2, 3.0);
}
