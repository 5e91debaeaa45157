// Objective-C with reference counting, blocks and exceptions.
__attribute__((objc_root_class)) @interface Thing
@property(strong) id other;
+ (instancetype)make;
@end
@implementation Thing
+ (instancetype)make { return 0; }
@end

id use(id (^block)(int)) {
  __block int count = 0;
  __weak Thing *thing = [Thing make];
  @try {
    @autoreleasepool { return ^{ return block(count++); }(); }
  } @finally {
    thing.other = 0;
  }
}
