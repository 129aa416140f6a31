package hotspot

// The frames of x86-64 (cpu/x86/frame_x86.hpp), in bytes. A stack grows down.
// A call pushes the return address, and the callee then its caller's frame
// pointer, which compiled code otherwise uses as any other register.
const (
	// From the stack pointer that the caller had before the call.
	returnBelowSP = 1 * wordSize
	linkBelowSP   = 2 * wordSize

	// From the frame pointer of an interpreted frame.
	senderSPBelowFP = 1 * wordSize // before the callee made room for its locals
	methodBelowFP   = 3 * wordSize
	// The pointer to the locals is the word above that to the bytecode. Both lie
	// one word higher on JDK 8, whose frames do not hold the class object.
	bytecodeBelowFP     = 8 * wordSize
	bytecodeBelowFPJDK8 = 7 * wordSize

	// From the frame pointer of the stub by which the VM calls Java code.
	wrapperBelowFP = 6 * wordSize

	// bytecodeRegister is where the running interpreter points to its bytecode:
	// r13, as a position in [core.Thread.Registers].
	bytecodeRegister = 2
)
