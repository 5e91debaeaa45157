//! Calls the entry points as an application does. What needs clang is in the `opencl-*` judges.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use opencl_sys::*;

use super::DISPATCH;

/// Calls an entry point through the table.
macro_rules! cl {
    ($name:ident($($argument:expr),*)) => { unsafe { DISPATCH.$name.unwrap()($($argument),*) } };
}

/// Calls a constructor, and gives its object or its error.
macro_rules! create {
    ($name:ident($($argument:expr),*)) => {{
        let mut status = 1;
        let object = cl!($name($($argument,)* &mut status));
        assert_eq!(object.is_null(), status != CL_SUCCESS);
        if object.is_null() { Err(status) } else { Ok(object) }
    }};
}

/// Enqueues a command that waits for `events`, and gives its own event or its error.
macro_rules! enqueue {
    ($name:ident($($argument:expr),*), $events:expr) => {{
        let (events, mut event): (&[cl_event], _) = (&$events, null_mut());
        let first = if events.is_empty() { null() } else { events.as_ptr() };
        match cl!($name($($argument,)* events.len() as u32, first, &mut event)) {
            CL_SUCCESS => Ok(event),
            status => Err(status),
        }
    }};
}

fn queue_with(flags: cl_command_queue_properties) -> (cl_context, cl_command_queue) {
    let mut device = null_mut();
    assert_eq!(cl!(clGetDeviceIDs(null_mut(), CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut())), 0);
    let context = create!(clCreateContext(null(), 1, &device, None, null_mut())).unwrap();
    (context, create!(clCreateCommandQueue(context, device, flags)).unwrap())
}

fn buffer_of(context: cl_context, bytes: &[u8]) -> cl_mem {
    let host = bytes.as_ptr().cast_mut().cast();
    create!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes.len(), host)).unwrap()
}

fn read(queue: cl_command_queue, buffer: cl_mem, at: usize, len: usize) -> Result<Vec<u8>, cl_int> {
    let mut bytes = vec![0; len];
    enqueue!(clEnqueueReadBuffer(queue, buffer, CL_TRUE, at, len, bytes.as_mut_ptr().cast()), [])?;
    Ok(bytes)
}

fn fill(queue: cl_command_queue, buffer: cl_mem, byte: u8, waits: &[cl_event]) -> cl_event {
    enqueue!(clEnqueueFillBuffer(queue, buffer, (&raw const byte).cast(), 1, 0, 1), waits).unwrap()
}

fn status_of(event: cl_event) -> cl_int {
    let (name, mut status) = (CL_EVENT_COMMAND_EXECUTION_STATUS, 9);
    assert_eq!(cl!(clGetEventInfo(event, name, 4, (&raw mut status).cast(), null_mut())), 0);
    status
}

#[test]
fn wrong_and_released_handles_get_their_codes() {
    let ((context, queue), (other_context, _)) = (queue_with(0), queue_with(0));
    let buffer = buffer_of(context, &[1]);
    assert_eq!(cl!(clFinish(buffer)), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(cl!(clRetainKernel(context)), CL_INVALID_KERNEL);
    assert_eq!(read(queue, context, 0, 1), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(read(queue, buffer_of(other_context, &[1]), 0, 1), Err(CL_INVALID_CONTEXT));
    assert_eq!(read(queue, buffer, usize::MAX, 2), Err(CL_INVALID_VALUE));
    let marker = enqueue!(clEnqueueMarkerWithWaitList(queue), [buffer]);
    assert_eq!(marker, Err(CL_INVALID_EVENT_WAIT_LIST));
    assert_eq!([(); 2].map(|()| cl!(clReleaseMemObject(buffer))), [0, CL_INVALID_MEM_OBJECT]);
    assert_eq!(
        create!(clCreateBuffer(context, 0, usize::MAX, null_mut())),
        Err(CL_INVALID_BUFFER_SIZE)
    );
}

#[test]
fn a_sub_buffer_shares_its_parents_bytes_and_keeps_them() {
    static ENDED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    unsafe extern "C" fn note(_: cl_mem, number: *mut c_void) {
        ENDED.lock().unwrap().push(number.addr());
    }
    let (context, queue) = queue_with(0);
    let parent = buffer_of(context, &Vec::from_iter(0..=255));
    let part = |origin, size| {
        let region = cl_buffer_region { origin, size };
        create!(clCreateSubBuffer(
            parent,
            0,
            CL_BUFFER_CREATE_TYPE_REGION,
            (&raw const region).cast()
        ))
    };
    assert_eq!(
        [part(4, 4), part(128, 129)],
        [CL_MISALIGNED_SUB_BUFFER_OFFSET, CL_INVALID_VALUE].map(Err)
    );
    let part = part(128, 2).unwrap();
    assert_eq!(
        enqueue!(clEnqueueCopyBuffer(queue, parent, part, 127, 0, 2), []),
        Err(CL_MEM_COPY_OVERLAP)
    );
    fill(queue, part, 7, &[]);
    assert_eq!(read(queue, parent, 127, 3), Ok(vec![127, 7, 129]));

    for (memory, number) in [(parent, 1), (parent, 2), (part, 3)] {
        let number = std::ptr::without_provenance_mut(number);
        cl!(clSetMemObjectDestructorCallback(memory, Some(note), number));
    }
    cl!(clReleaseMemObject(parent));
    assert_eq!((read(queue, part, 0, 2), ENDED.lock().unwrap().len()), (Ok(vec![7, 129]), 0));
    cl!(clReleaseMemObject(part));
    assert_eq!(*ENDED.lock().unwrap(), [3, 2, 1]);
}

#[test]
fn rectangles_may_interleave_but_not_overlap() {
    let (context, queue) = queue_with(0);
    let buffer = buffer_of(context, &Vec::from_iter(0..12));
    let copy = |to: [usize; 3]| {
        let (from, size) = ([0usize; 3], [2usize, 2, 1]);
        let [from, to, size] = [&from, &to, &size].map(|triple| triple.as_ptr());
        enqueue!(clEnqueueCopyBufferRect(queue, buffer, buffer, from, to, size, 4, 0, 4, 0), [])
            .err()
    };
    assert_eq!(copy([1, 1, 0]), Some(CL_MEM_COPY_OVERLAP));
    assert_eq!(copy([2, 2, 0]), Some(CL_INVALID_VALUE));
    assert_eq!(copy([2, 1, 0]), None);
    assert_eq!(read(queue, buffer, 0, 12).unwrap(), [0, 1, 2, 3, 4, 5, 0, 1, 8, 9, 4, 5]);
}

#[test]
fn a_user_event_holds_commands_back_and_its_failure_cancels_them() {
    let (context, queue) = queue_with(0);
    let buffer = buffer_of(context, &[0]);
    for (ending, byte, expected) in [(CL_COMPLETE, 1, 1), (-7, 2, 1)] {
        let gate = create!(clCreateUserEvent(context)).unwrap();
        let filled = fill(queue, buffer, byte, &[gate]);
        let later = enqueue!(clEnqueueMarkerWithWaitList(queue), []).unwrap();
        assert_eq!([gate, filled, later].map(status_of), [CL_SUBMITTED, CL_QUEUED, CL_QUEUED]);
        assert_eq!(
            [(); 2].map(|()| cl!(clSetUserEventStatus(gate, ending))),
            [0, CL_INVALID_OPERATION]
        );
        assert_eq!(cl!(clWaitForEvents(1, &filled)) == CL_SUCCESS, ending == CL_COMPLETE);
        assert_eq!(read(queue, buffer, 0, 1), Ok(vec![expected]));
    }
}

#[test]
fn only_a_barrier_orders_an_out_of_order_queue() {
    let (context, queue) = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate) = (buffer_of(context, &[0]), create!(clCreateUserEvent(context)).unwrap());
    fill(queue, buffer, 1, &[gate]);
    assert_eq!(read(queue, buffer, 0, 1), Ok(vec![0]));
    cl!(clEnqueueBarrier(queue));
    assert_eq!(status_of(fill(queue, buffer, 2, &[])), CL_QUEUED);
    cl!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!((cl!(clFinish(queue)), read(queue, buffer, 0, 1)), (0, Ok(vec![2])));
}

#[test]
fn a_callback_may_need_a_lock_that_the_caller_holds_and_an_event_that_is_released() {
    type Sender = Mutex<std::sync::mpsc::Sender<[cl_int; 2]>>;
    unsafe extern "C" fn send(event: cl_event, status: cl_int, sender: *mut c_void) {
        let sender = unsafe { &*sender.cast::<Sender>() }.lock().unwrap();
        sender.send([status, status_of(event)]).unwrap();
    }
    let ((context, queue), (sender, statuses)) = (queue_with(0), std::sync::mpsc::channel());
    let sender: &Sender = Box::leak(Box::new(Mutex::new(sender)));
    let event = fill(queue, buffer_of(context, &[0]), 1, &[]);
    let held = sender.lock().unwrap();
    let data = std::ptr::from_ref(sender).cast_mut().cast();
    assert_eq!(cl!(clSetEventCallback(event, CL_RUNNING, Some(send), data)), 0);
    assert_eq!(cl!(clReleaseEvent(event)), 0);
    drop(held);
    assert_eq!(statuses.recv(), Ok([CL_RUNNING, CL_COMPLETE]));
}

#[test]
fn an_array_of_rows_is_filled_and_read_with_the_hosts_pitch() {
    let (context, queue) = queue_with(0);
    let format =
        cl_image_format { image_channel_order: CL_RG, image_channel_data_type: CL_UNSIGNED_INT8 };
    let mut fields: cl_image_desc = unsafe { std::mem::zeroed() };
    (fields.image_type, fields.image_width, fields.image_array_size) =
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, 2);
    let image = create!(clCreateImage(context, 0, &format, &fields, null_mut())).unwrap();
    let fill = |origin: [usize; 3]| {
        let (colour, size) = ([7u32, 300, 1, 1], [1usize, 2, 1]);
        enqueue!(
            clEnqueueFillImage(
                queue,
                image,
                colour.as_ptr().cast(),
                origin.as_ptr(),
                size.as_ptr()
            ),
            []
        )
    };
    assert_eq!([fill([1, 1, 0]).err(), fill([1, 0, 0]).err()], [Some(CL_INVALID_VALUE), None]);
    let (mut bytes, origin, size) = ([9u8; 10], [0usize; 3], [2usize, 2, 1]);
    let to = bytes.as_mut_ptr().cast();
    enqueue!(
        clEnqueueReadImage(queue, image, CL_TRUE, origin.as_ptr(), size.as_ptr(), 0, 6, to),
        []
    )
    .unwrap();
    assert_eq!(bytes, [0, 0, 7, 255, 9, 9, 0, 0, 7, 255]);
}
